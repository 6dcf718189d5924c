/* Places spawned jobs. A job with ranks on other hosts is started by another mpiexec, as if from
   the command line, so spawning works through every launcher. */
#include "universe.h"

#include "../base/record.h"

#include <stdlib.h>
#include <string.h>
#include <weft/util.h>

#define FREE_SLOTS_VARIABLE "WEFT_MPIEXEC_FREE_SLOTS"
#define MANY_HOSTS_VARIABLE "WEFT_MPIEXEC_MANY_HOSTS"
#define REQUEST_VARIABLE "WEFT_MPIEXEC_SPAWN_REQUEST"

static bool is_spawned; /* this mpiexec runs the children of another job */

/* Adds to a list as -H takes it. */
static void append_host(buffer *list, const char *name, int slots)
{
    char *entry = formatted(strchr(name, ':') ? "[%s]:%d," : "%s:%d,", name, slots);
    buffer_add(list, entry, strlen(entry));
    free(entry);
}

void universe_span_hosts(void)
{
    setenv(MANY_HOSTS_VARIABLE, "1", true);
    setenv("WEFT_MCA_btl_tcp_serve_other_hosts", "true", false);
}

void universe_export(layout places)
{
    unsetenv(FREE_SLOTS_VARIABLE);
    if (is_spawned)
        return;
    unsetenv("WEFT_MPIEXEC_PARENT");
    unsetenv("WEFT_MPIEXEC_UNIVERSE_SIZE");
    unsetenv(MANY_HOSTS_VARIABLE);
    if (places.universe.count > 1)
        universe_span_hosts();
    buffer free_slots = {0};
    long slots = 0;
    for (size_t i = 0; i < places.universe.count; i++) {
        const host *each = &places.universe.hosts[i];
        slots += weft_max(each->slots, each->ranks);
        if (each->slots > each->ranks && free_slots.count < MAX_VARIABLE_BYTES)
            append_host(&free_slots, each->name, each->slots - each->ranks);
    }
    buffer_add(&free_slots, "", 1);
    if (getenv(MANY_HOSTS_VARIABLE))
        setenv(FREE_SLOTS_VARIABLE, buffer_front(&free_slots), true);
    buffer_free(&free_slots);
    if (!options.universe_size && (!places.has_no_host_list || getenv(MANY_HOSTS_VARIABLE)))
        options.universe_size = count_within_limit(slots);
    if (!layout_is_local(places))
        putenv(formatted("WEFT_MPIEXEC_UNIVERSE_SIZE=%d", options.universe_size));
}

static bool is_running(const job *asked)
{
    for (int number = 0; number < asked->size; number++)
        if (!asked->ranks[number].has_ended)
            return true;
    return false;
}

/* The hosts that the first job left free, with the ranks of the running spawned jobs on each. */
static host_list list_free_slots(void)
{
    host_list all = {0};
    const char *given = getenv(FREE_SLOTS_VARIABLE);
    char *list = formatted("%s", given ? given : "");
    hosts_add_list(&all, list, FREE_SLOTS_VARIABLE);
    free(list);
    for (const job *each = jobs; each; each = each->next)
        for (size_t i = 0; each->slots_taken && i < all.count && is_running(each); i++)
            all.hosts[i].ranks += each->slots_taken[i];
    return all;
}

/* Writes the program's hosts as a word, and returns whether all are this one. */
static bool place(const program *placed, host_list *free_slots, int *taken, buffer *request)
{
    const char *named = placed->hosts.count ? placed->hosts.items[0] : NULL;
    bool is_local = !named || host_is_ours(named);
    int left = placed->ranks;
    for (size_t i = 0; i < free_slots->count && left > 0; i++) {
        host *each = &free_slots->hosts[i];
        int count = (int)weft_min(each->slots - each->ranks, left);
        if (count <= 0 ||
            (named && strcasecmp(named, each->name) != 0 && !(is_local && each->is_ours)))
            continue;
        append_host(request, each->name, count);
        each->ranks += count;
        taken[i] += count;
        left -= count;
        is_local &= each->is_ours;
    }
    if (left > 0)
        append_host(request, named ? named : "localhost", left);
    buffer_add(request, "", 1);
    return is_local;
}

/* The programs follow as read_program takes them. Returns whether all run on this host. */
static bool write_request(buffer *request, const program *programs, const char *parent, int **taken)
{
    host_list free_slots = list_free_slots();
    bool is_local = true;
    *taken = allocate(free_slots.count, sizeof **taken);
    write_word(request, parent);
    write_word(request, options.launcher ? options.launcher : getenv("WEFT_MPIEXEC_LAUNCHER"));
    write_word(request, options.abi);
    for (const program *each = programs; each; each = each->next) {
        write_number(request, each->ranks);
        write_word(request, each->folder);
        write_word(request, each->search);
        is_local &= place(each, &free_slots, *taken, request);
        write_list(request, each->argv);
    }
    hosts_free(free_slots);
    return is_local;
}

static char *check_hosts(const program *programs)
{
    for (const program *each = programs; each; each = each->next) {
        const char *name = each->hosts.count ? each->hosts.items[0] : "localhost";
        if (!host_name_is_valid(name))
            return formatted("the host is \"%.80s\", which is not the name of one host", name);
        if (!host_is_ours(name) && !getenv(MANY_HOSTS_VARIABLE))
            return formatted("the host is \"%s\", and this mpiexec spawns only on %s, as it was "
                             "given no other host",
                             name, our_host());
    }
    return NULL;
}

static job *start_remote(const buffer *request, const rank *spawner, char **error)
{
    static char *argv[] = {"the launcher of the spawned job", REMOTE_SPAWN_OPTION, NULL};
    char *assignment = record_to_variable(request, REQUEST_VARIABLE);
    if (!assignment) {
        *error =
            formatted("the commands and arguments take %zu bytes, of at most %d on other hosts",
                      request->count, MAX_VARIABLE_BYTES);
        return NULL;
    }
    program *launcher = allocate(1, sizeof *launcher);
    *launcher = (program){.argv = argv, .ranks = 1, .path = (char *)our_program()};
    strings_add(&launcher->environment, assignment);
    job *started = job_start(launcher, NULL);
    if (started)
        started->remote_spawner = spawner;
    return started;
}

static job *start_local(program *programs, const char *parent, char **error)
{
    long size = 0;
    for (program *each = programs; each; each = each->next) {
        size += each->ranks;
        /* The spawner may have chosen another boot component, which its children must not. */
        strings_add(&each->environment, "WEFT_MPIEXEC_MCA_boot=pmi1");
    }
    job *started = (*error = job_check_file_limit(size)) ? NULL : job_start(programs, NULL);
    if (started) {
        started->parent = parent;
        started->uses_mpi = true; /* the spawner waits for them to start it */
    }
    return started;
}

job *universe_spawn(program *programs, const rank *spawner, const char *parent, char **error)
{
    if ((*error = check_hosts(programs)))
        return NULL;
    buffer request = {0};
    int *taken;
    job *started = write_request(&request, programs, parent, &taken)
                       ? start_local(programs, parent, error)
                       : start_remote(&request, spawner, error);
    buffer_free(&request);
    if (started)
        started->slots_taken = taken;
    else
        free(taken);
    return started;
}

void universe_take_spawn_request(void)
{
    /* The new launcher must not take itself for a rank of the parent's job. */
    static const char *const of_the_parent[] = {"PMI_",
                                                "PMIX_",
                                                "PRTE_LAUNCHED",
                                                "OMPI_COMM_WORLD_",
                                                "OMPI_UNIVERSE_SIZE",
                                                "OMPI_MCA_orte_",
                                                "OMPI_MCA_ess",
                                                "OMPI_MCA_pmix",
                                                "WEFT_MPIEXEC_SOCKET"};
    for (size_t i = 0; i < COUNT_OF(of_the_parent); i++)
        unset_variables(of_the_parent[i]);
    reader request = record_from_variable(REQUEST_VARIABLE);
    setenv("WEFT_MPIEXEC_PARENT", read_word(&request), true);
    options.launcher = read_optional(&request);
    options.abi = read_optional(&request);
    for (program **link = &options.programs; request.next < request.end && !request.is_malformed;
         link = &(*link)->next)
        *link = read_program(&request);
    if (request.is_malformed || !options.programs)
        die(STATUS_FAILED, "the request to spawn is damaged");
    strings_add(&options.environment, "WEFT_MPIEXEC_MCA_boot=");
    options.bind_to = "none";
    options.input_rank = -1;
    is_spawned = true;
}
