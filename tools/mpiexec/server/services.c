/* Spawns jobs, and keeps the names that all jobs of this mpiexec share. */
#include "services.h"

#include "../base/record.h"
#include "../diagnosis/deadlock.h"
#include "pmi.h"
#include "universe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <weft/boot.h>

typedef struct name {
    char *service, *port;
    LIST_ENTRY(name) link;
} name;

static LIST_HEAD(, name) names;

static name *find_name(const char *service)
{
    name *each;
    LIST_FOREACH (each, &names, link)
        if (strcmp(each->service, service) == 0)
            break;
    return each;
}

/* Each service gives + and its result, or - and an error, in memory from malloc. */

static char *publish(reader *request)
{
    const char *service = read_word(request), *port = read_word(request);
    if (find_name(service))
        return formatted("-the service \"%s\" is published already", service);
    name *added = allocate(1, sizeof *added);
    *added = (name){.service = formatted("%s", service), .port = formatted("%s", port)};
    LIST_INSERT_HEAD(&names, added, link);
    return formatted("+");
}

static char *look_up(reader *request, bool withdraws)
{
    const char *service = read_word(request);
    name *found = find_name(service);
    if (!found)
        return formatted("-no service \"%s\" is published under this mpiexec", service);
    char *answer = formatted("+%s", found->port);
    if (withdraws) {
        LIST_REMOVE(found, link);
        free(found->service);
        free(found->port);
        free(found);
    }
    return answer;
}

/* Gives an error, or NULL. */
static char *find_programs(program *programs)
{
    char *error = NULL;
    while (programs && program_find(programs, &error) == 0)
        programs = programs->next;
    return programs ? error : NULL;
}

static void free_programs(program *programs)
{
    for (program *next; programs; programs = next) {
        next = programs->next;
        free(programs->argv);
        free(programs->hosts.items);
        free(programs->environment.items);
        free(programs->path);
        free(programs);
    }
}

/* A job that starts on this host keeps its programs, and they keep the record. */
static char *spawn(rank *client, reader *request, bool *keeps_record)
{
    const char *parent = read_word(request);
    program *programs = NULL;
    for (program **link = &programs; request->next < request->end && !request->is_malformed;
         link = &(*link)->next)
        *link = read_program(request);
    char *error = request->is_malformed || strlen(parent) >= WEFT_BOOT_NAME_BYTES
                      ? formatted("the request to spawn is damaged")
                      : find_programs(programs);
    job *spawned = error ? NULL : universe_spawn(programs, client, parent, &error);
    if (error) {
        char *answer = formatted("-%s", error);
        free(error);
        free_programs(programs);
        return answer;
    }
    *keeps_record = !spawned || !spawned->remote_spawner;
    if (!*keeps_record) {
        spawned->spawn_key = formatted("%.*s", (int)strcspn(parent, "@"), parent);
        free_programs(programs);
    }
    client->is_disconnected = false;
    return formatted("%s", spawned ? "+" : "-mpiexec cannot start the processes");
}

static char *note_connection(rank *client, reader *request)
{
    client->is_disconnected = read_number(request) == 0;
    return formatted("+");
}

/* We have no connection to children on other hosts, so their spawner speaks for them. */
static char *release_children(const rank *client, reader *request)
{
    const char *key = read_word(request);
    for (job *each = jobs; each; each = each->next)
        if (each->remote_spawner == client && strcmp(each->spawn_key, key) == 0)
            each->is_released = true;
    return formatted("+");
}

/* These get no answer. Takes over the record if it is one of them. */
static bool take_notice(rank *client, const char *verb, reader *notice, char *record)
{
    if (strcmp(verb, "idle") == 0 || strcmp(verb, "packets") == 0) {
        deadlock_take_state(client, notice, record, *verb == 'i');
        return true;
    }
    if (strcmp(verb, "identity") != 0)
        return false;
    if (client->is_active) /* else it is a singleton that a rank has started */
        deadlock_take_identity(client, notice);
    free(record);
    return true;
}

void services_serve(rank *client, const char *record, size_t bytes)
{
    char *copy = memcpy(allocate(bytes, 1), record, bytes), *answer;
    reader request = {.next = copy, .end = copy + bytes};
    const char *verb = read_word(&request);
    if (take_notice(client, verb, &request, copy))
        return;
    bool keeps_record = false;
    if (strcmp(verb, "spawn") == 0)
        answer = spawn(client, &request, &keeps_record);
    else if (strcmp(verb, "connected") == 0)
        answer = note_connection(client, &request);
    else if (strcmp(verb, "release") == 0)
        answer = release_children(client, &request);
    else if (strcmp(verb, "publish") == 0)
        answer = publish(&request);
    else if (strcmp(verb, "look_up") == 0 || strcmp(verb, "unpublish") == 0)
        answer = look_up(&request, *verb == 'u');
    else
        answer = formatted("-this mpiexec has no service \"%s\"", verb);
    size_t length = strnlen(answer, WEFT_BOOT_NAME_BYTES);
    answer[length] = '\0';
    pmi_send(client, answer, length + 1);
    free(answer);
    if (!keeps_record)
        free(copy);
}
