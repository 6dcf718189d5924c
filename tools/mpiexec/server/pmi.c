/* Serves the ranks' PMI-1 requests: a table of commands over a store of keys for each job. */
#include "pmi.h"

#include "../job/ending.h"
#include "services.h"
#include <common/pmi1/wire.h>

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <weft/boot.h>

enum { MAX_REQUEST_BYTES = 64 << 10, MAX_RECORD_BYTES = 4 << 20, MAX_VALUE_BYTES = 1024 };

static const double CAUSE_SECONDS = 0.25;

typedef struct {
    char *key, *value;
} entry;

static void refuse(rank *client, const char *fault)
{
    watch_close(&client->socket);
    if (end_job(STATUS_FAILED))
        say("mpiexec: %s %s on its connection to mpiexec (PMI_FD)", rank_label(client), fault);
}

void pmi_send(rank *client, const char *bytes, size_t count)
{
    /* A rank that has gone is judged by its exit. */
    if (send(client->socket.descriptor, bytes, count, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
        errno == EAGAIN)
        refuse(client, "does not read the answers");
}

/* Sends a line; the newline is added. */
WEFT_PRINTF(2, 3) static void pmi_answer(rank *client, const char *format, ...)
{
    char line[PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    pmi_send(client, line, length);
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const entry *)left)->key, ((const entry *)right)->key);
}

/* The programs that a script runs in turn must not see each other's keys. */
static char *full_key(const rank *client, const char *key)
{
    return formatted("%d %s", client->mpi_starts, key);
}

static const char *look_up(const job *owner, const char *key)
{
    entry **found = tfind(&(entry){.key = (char *)key}, &owner->store, compare_entries);
    return found ? (*found)->value : NULL;
}

static void serve_get(rank *client, const pmi_line *request)
{
    const char *key = pmi_value(request, "key");
    int from = -1;
    pmi_parse_int(pmi_value(request, "weft_from"), &from);
    if (!key || from >= client->job->size) {
        refuse(client, "sent a malformed get");
        return;
    }
    char *whole_key = full_key(client, key);
    const char *value = look_up(client->job, whole_key);
    free(whole_key);
    if (strcmp(key, "PMI_process_mapping") == 0)
        pmi_answer(client, "cmd=get_result rc=0 value=(vector,(0,1,%d))", client->job->size);
    else if (value)
        pmi_answer(client, "cmd=get_result rc=0 value=%s", value);
    else
        pmi_answer(client, "cmd=get_result rc=-1 msg=%s",
                   from < 0                             ? "no_such_key"
                   : client->job->ranks[from].has_ended ? "rank_has_ended"
                                                        : "not_yet");
}

static void serve_put(rank *client, const pmi_line *request)
{
    const char *key = pmi_value(request, "key"), *value = pmi_value(request, "value");
    if (!key || !value || strlen(value) > MAX_VALUE_BYTES) {
        pmi_answer(client, "cmd=put_result rc=-1 msg=needs_a_key_and_a_value_within_vallen_max");
        return;
    }
    entry *added = allocate(1, sizeof *added);
    added->key = full_key(client, key);
    entry **stored = tsearch(added, &client->job->store, compare_entries);
    if (!stored)
        die(STATUS_FAILED, "out of memory");
    if (*stored != added) {
        free(added->key);
        free(added);
    }
    free((*stored)->value);
    (*stored)->value = formatted("%s", value);
    pmi_answer(client, "cmd=put_result rc=0");
}

static void serve_barrier(rank *client, const pmi_line *request)
{
    (void)request;
    job *whole = client->job;
    whole->in_barrier += !client->in_barrier;
    client->in_barrier = true;
    if (whole->in_barrier < whole->size)
        return;
    whole->in_barrier = 0;
    for (rank *each = whole->ranks; each < whole->ranks + whole->size; each++) {
        each->in_barrier = false;
        pmi_answer(each, "cmd=barrier_out rc=0");
    }
}

static int universe_size(void)
{
    int running = 0, wanted = options.universe_size;
    FOR_EACH_RANK (each)
        running += !each->has_ended;
    wanted = wanted ? wanted : binding_processor_count();
    return wanted > running ? wanted : running;
}

static void serve_init(rank *client, const pmi_line *request)
{
    if (!pmi_value_is(request, "pmi_version", "1")) {
        pmi_answer(client, "cmd=response_to_init rc=-1 pmi_version=1 pmi_subversion=1");
        return;
    }
    rank_starts_mpi(client);
    char parent[2 * WEFT_BOOT_NAME_BYTES] = "";
    if (client->job->parent)
        pmi_encode(client->job->parent, strlen(client->job->parent), parent);
    pmi_answer(client,
               "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 weft=1 kvsname=%s-%d "
               "appnum=%d universe_size=%d weft_parent=%s",
               client->job->name, client->mpi_starts, client->appnum, universe_size(), parent);
}

static void serve_maxes(rank *client, const pmi_line *request)
{
    (void)request;
    pmi_answer(client, "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=%d",
               MAX_VALUE_BYTES);
}

static void serve_appnum(rank *client, const pmi_line *request)
{
    (void)request;
    pmi_answer(client, "cmd=appnum rc=0 appnum=%d", client->appnum);
}

static void serve_universe_size(rank *client, const pmi_line *request)
{
    (void)request;
    pmi_answer(client, "cmd=universe_size rc=0 size=%d", universe_size());
}

static void serve_job_name(rank *client, const pmi_line *request)
{
    (void)request;
    pmi_answer(client, "cmd=my_kvsname rc=0 kvsname=%s-%d", client->job->name, client->mpi_starts);
}

static void serve_finalize(rank *client, const pmi_line *request)
{
    (void)request;
    client->is_active = false;
    pmi_answer(client, "cmd=finalize_ack rc=0");
}

static void serve_active(rank *client, const pmi_line *request)
{
    client->is_active = pmi_value_is(request, "value", "1");
}

/* The rank waits for us to hang up, so that its status comes before any error of its peers. */
static void finish_abort(rank *client, int code, char *report)
{
    rank_drain(client);
    if (end_job_of(client, code != 0 && code % 256 == 0 ? STATUS_FAILED : code & 255))
        say("%s", report);
    if (code != WEFT_ERR_PROC_ABORTED)
        end_grace();
    free(report);
    shutdown(client->socket.descriptor, SHUT_RDWR);
}

static void release_abort(void *owner)
{
    rank *client = owner;
    char *report = client->held_abort;
    client->held_abort = NULL;
    if (report)
        finish_abort(client, WEFT_ERR_PROC_ABORTED, report);
}

static void serve_abort(rank *client, const pmi_line *request)
{
    int code = STATUS_FAILED;
    pmi_parse_int(pmi_value(request, "exitcode"), &code);
    char message[MAX_REQUEST_BYTES / 2];
    bool has_message =
        pmi_decode_text(pmi_value(request, "weft_message"), message, sizeof message) && *message;
    char *report =
        has_message
            ? formatted("weft: %s on %s: %s", rank_label(client), our_host(), message)
            : formatted("mpiexec: %s aborted the job with code %d", rank_label(client), code);
    /* A dying process closes its connections before we learn of its death, which is the cause. */
    if (code == WEFT_ERR_PROC_ABORTED && !client->held_abort) {
        client->held_abort = report;
        watch_set_timer(&client->socket, CAUSE_SECONDS);
    } else {
        finish_abort(client, code, report);
    }
}

/* Sent in place of an exec that failed. */
static void serve_cannot_run(rank *client, const pmi_line *request)
{
    int cause = 0;
    pmi_parse_int(pmi_value(request, "errno"), &cause);
    if (end_job(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN))
        say("mpiexec: cannot run \"%s\": %s", client->program->argv[0],
            cause == ENOENT
                ? "its interpreter is not found; see its #! line, which must not end in CRLF"
                : strerror(cause));
}

static void announce_record(rank *client, const pmi_line *request)
{
    int bytes = 0;
    pmi_parse_int(pmi_value(request, "bytes"), &bytes);
    if (bytes < 1 || bytes > MAX_RECORD_BYTES)
        refuse(client, "announced a record of a wrong length");
    else
        client->record_bytes = (size_t)bytes;
}

static const struct {
    const char *name;
    void (*serve)(rank *client, const pmi_line *request);
} commands[] = {
    {"init", serve_init},
    {"get", serve_get},
    {"put", serve_put},
    {"barrier_in", serve_barrier},
    {"get_maxes", serve_maxes},
    {"get_appnum", serve_appnum},
    {"get_universe_size", serve_universe_size},
    {"get_my_kvsname", serve_job_name},
    {"finalize", serve_finalize},
    {"abort", serve_abort},
    {"weft_active", serve_active},
    {"weft_cannot_run", serve_cannot_run},
    {"weft_service", announce_record},
};

static void serve(rank *client, char *text, size_t length)
{
    pmi_line request;
    if (pmi_parse_line(text, length, &request))
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            if (pmi_value_is(&request, "cmd", commands[i].name)) {
                commands[i].serve(client, &request);
                return;
            }
    refuse(client, "sent an unknown request");
}

/* Returns the bytes that it has used, or 0 if the next request has not arrived in full. */
static size_t serve_next(rank *client, char *text, size_t count)
{
    size_t record_bytes = client->record_bytes;
    if (count == 0 || count < record_bytes)
        return 0;
    if (record_bytes > 0) {
        client->record_bytes = 0;
        services_serve(client, text, record_bytes);
        return record_bytes;
    }
    const char *end = memchr(text, '\n', count);
    if (end)
        serve(client, text, (size_t)(end - text));
    else if (count > MAX_REQUEST_BYTES)
        refuse(client, "sent an endless line");
    return end ? (size_t)(end - text) + 1 : 0;
}

/* The rank's next program may use the inherited socket again. */
static void lose_connection(rank *client)
{
    release_abort(client);
    watch_close(&client->socket);
    client->socket.descriptor = client->inherited_socket;
    client->inherited_socket = -1;
    buffer_free(&client->request);
    client->record_bytes = 0;
}

/* Returns whether there may be more to read. */
static bool receive(rank *client)
{
    char text[4096];
    ssize_t got = recv(client->socket.descriptor, text, sizeof text, MSG_DONTWAIT);
    if (got <= 0) {
        bool is_lost = got == 0 || (errno != EAGAIN && errno != EINTR);
        if (is_lost)
            lose_connection(client);
        return is_lost;
    }
    buffer *pending = &client->request;
    buffer_add(pending, text, (size_t)got);
    for (size_t used = 1; used > 0 && client->socket.descriptor >= 0;) {
        used = serve_next(client, buffer_front(pending), pending->count);
        buffer_drop(pending, used);
    }
    return true;
}

static void socket_ready(void *owner, short found)
{
    (void)found;
    rank *client = owner;
    receive(client);
    if (client->is_adopted && client->socket.descriptor < 0)
        adopted_rank_has_ended(client);
}

void pmi_open(rank *client, int socket)
{
    client->socket =
        (watch){client, socket, POLLIN, .ready = socket_ready, .expired = release_abort};
    loop_add(&client->socket);
}

static void serve_pending(rank *client)
{
    while (client->socket.descriptor >= 0 && receive(client))
        continue;
}

bool pmi_reopen(rank *client, int socket)
{
    serve_pending(client);
    if (client->has_ended || client->is_active || client->inherited_socket >= 0)
        return false;
    client->inherited_socket = client->socket.descriptor;
    client->socket.descriptor = socket;
    pmi_send(client, "+", 1);
    return true;
}

void pmi_close(rank *client)
{
    shutdown(client->socket.descriptor, SHUT_RD); /* a child of the rank could send on for ever */
    shutdown(client->inherited_socket, SHUT_RD);
    serve_pending(client);
    client->has_ended = true;
    client->ended_at = loop_now();
}
