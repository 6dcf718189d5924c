/* The launch specification tells a rank on another host what to run. It is a record in hexadecimal:
   the options, the layout, and then each program. */
#include "remote.h"

#include "../base/record.h"
#include "../diagnosis/debugger.h"
#include "../job/job.h"
#include <common/pmi1/wire.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPEC_VARIABLE "WEFT_MPIEXEC_LAUNCH_SPEC"

/* The options that take effect on a rank's host. */
static const char **const texts[] = {&options.bind_to, &options.map_by,      &options.rank_by,
                                     &options.cpu_set, &options.out_pattern, &options.error_pattern,
                                     &options.launcher};
static bool *const flags[] = {&options.report_bindings, &options.counts_hwthreads,
                              &options.copy_output,     &options.timestamp_output,
                              &options.merge_output,    &options.holds_ranks};

static buffer spec;
static reader received;

static void put_program(const program *each)
{
    char *folder = absolute_path(each->folder ? each->folder : "");
    write_number(&spec, each->ranks);
    write_word(&spec, folder);
    write_word(&spec, each->path);
    write_list(&spec, each->argv);
    write_list(&spec, each->environment.items);
    free(folder);
}

static void put_options(void)
{
    char *our_folder = absolute_path("");
    write_word(&spec, our_folder);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        write_word(&spec, *texts[i]);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        write_number(&spec, *flags[i]);
    write_number(&spec, (int)options.output_wait);
    write_list(&spec, options.environment.items);
    write_list(&spec, options.rank_slots.items);
    free(our_folder);
}

void launch_spec_export(layout places)
{
    int size = programs_size(options.programs);
    FOR_EACH_PLACED_RANK (number, where, places, size)
        output_files_truncate(&(output_owner){1, number, size, where->node, where->host});
    bool needs_names = options.out_pattern || options.error_pattern;
    put_options();
    write_number(&spec, size);
    write_number(&spec, (int)places.count);
    for (const run *each = places.runs; each < places.runs + places.count; each++) {
        write_word(&spec, needs_names ? each->host : NULL);
        write_number(&spec, each->node);
        write_number(&spec, each->ranks);
    }
    for (const program *each = options.programs; each; each = each->next)
        put_program(each);
    char *assignment = record_to_variable(&spec, SPEC_VARIABLE);
    if (!assignment)
        die(STATUS_USAGE,
            "the arguments, variables and hosts take %zu bytes, of at most %d for a job on other "
            "hosts",
            spec.count, MAX_VARIABLE_BYTES);
    putenv(assignment);
}

_Noreturn static void refuse(void)
{
    die(STATUS_FAILED,
        "%s cannot read the launch specification: is the same Weft installed on every host?",
        our_host());
}

static int take_number(void)
{
    int number = read_number(&received);
    if (received.is_malformed || number > MAX_RANKS)
        refuse();
    return number;
}

/* Gives the folder from which the output files' names start. */
static const char *take_options(void)
{
    const char *folder = read_word(&received);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = read_optional(&received);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *flags[i] = take_number();
    options.output_wait = read_number(&received);
    options.environment = read_list(&received);
    options.rank_slots = read_list(&received);
    return folder;
}

/* A rank's place in the job, and among the ranks of its host. */
typedef struct rank_place {
    output_owner in_job;
    int local_rank, local_size;
} rank_place;

static rank_place take_place(int number)
{
    int size = take_number(), count = take_number();
    layout places = {.runs = allocate((size_t)count, sizeof(run)), .count = (size_t)count};
    for (run *each = places.runs; each < places.runs + count; each++) {
        each->host = read_word(&received);
        each->node = take_number();
        if ((each->ranks = take_number()) == 0)
            refuse();
    }
    if (count == 0 || number >= size)
        refuse();
    rank_place place = {0};
    FOR_EACH_PLACED_RANK (each, where, places, number + 1)
        place.in_job = (output_owner){1, number, size, where->node, where->host};
    FOR_EACH_PLACED_RANK (each, where, places, size) {
        place.local_size += where->node == place.in_job.node;
        place.local_rank += where->node == place.in_job.node && each < number;
    }
    free(places.runs);
    return place;
}

static program take_our_program(int number)
{
    for (int appnum = 0;; appnum++) {
        program taken = {.ranks = take_number()};
        taken.folder = read_word(&received);
        taken.path = read_word(&received);
        taken.argv = read_list(&received).items;
        taken.environment = read_list(&received);
        if (!taken.argv || received.is_malformed)
            refuse();
        if ((number -= taken.ranks) < 0) {
            strings_add(&taken.environment, formatted("WEFT_MPIEXEC_APPNUM=%d", appnum));
            return taken;
        }
    }
}

static void bind_to_our_share(int number, rank_place place)
{
    placement wanted = binding_parse();
    wanted.is_silent = place.local_rank > 0;
    bool has_slots = (size_t)number < options.rank_slots.count;
    binding *bindings =
        has_slots ? binding_plan_slots(number, 1) : binding_plan(&wanted, place.local_size);
    const binding *ours = bindings ? &bindings[has_slots ? 0 : place.local_rank] : NULL;
    if (options.report_bindings)
        binding_report(number, ours);
    if (ours)
        binding_apply(ours);
    free(bindings);
}

static void redirect_output(const char *folder, const output_owner *owner)
{
    if (options.out_pattern || options.error_pattern || options.timestamp_output) {
        if (chdir(folder) != 0)
            die(STATUS_CANNOT_RUN, "cannot enter the folder \"%s\" on %s: %m", folder, our_host());
        forwarder_start(owner);
    } else if (options.merge_output) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
}

/* For query.c, and for the singleton daemon that this rank may start. */
static void export_job_variables(int node)
{
    putenv(formatted(JOB_KEY_VARIABLE "=%s:%d", getenv(JOB_KEY_VARIABLE), node));
    if (options.launcher)
        setenv("WEFT_MPIEXEC_LAUNCHER", options.launcher, true);
}

int launcher_given_rank(void)
{
    int number;
    if (!pmi_parse_int(getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK"), &number) || number < 0)
        die(STATUS_FAILED, "the launcher has given a process on %s no rank", our_host());
    return number;
}

void launch_spec_exec(void)
{
    int number = launcher_given_rank();
    received = record_from_variable(SPEC_VARIABLE);
    const char *first_folder = take_options();
    rank_place place = take_place(number);
    program ours = take_our_program(number);
    bind_to_our_share(number, place);
    redirect_output(first_folder, &place.in_job);
    export_rank_variables(number, place.in_job.size, place.local_rank, place.local_size);
    export_job_variables(place.in_job.node);
    putenv(formatted(RANK_PID_VARIABLE "=%d:%d", number, getpid()));
    if (options.holds_ranks)
        debugger_make_gate(); /* the rank keeps the write end, so only a query opens it */
    if (!program_enter(&ours))
        die(STATUS_CANNOT_RUN, "rank %d cannot enter the folder \"%s\" on %s: %m", number,
            ours.folder, our_host());
    execvp(ours.path, ours.argv); /* the p runs a script with no #! line */
    die(access(ours.path, F_OK) == 0 ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND,
        "rank %d cannot run \"%s\" on %s: %m", number, ours.path, our_host());
}
