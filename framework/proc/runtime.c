/* Starts and stops the process's part in its job, and takes turns at the boot component. */
#include "proc/private.h"
#include "shmem/node.h"
#include "util/clock.h"
#include "util/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const weft_boot_ops *_Atomic boot;
static weft_boot_place our_place = {.appnum = -1, .universe_size = -1};
static pid_t our_pid;
static atomic_bool is_active;

/* Its holder never waits for the library's lock, so it may be taken with or without that. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

const weft_boot_ops *weft_launcher(void)
{
    return boot;
}

const weft_boot_ops *weft_launcher_take_turn(void)
{
    pthread_mutex_lock(&turn);
    return boot;
}

bool weft_launcher_try_turn(void)
{
    return pthread_mutex_trylock(&turn) == 0;
}

void weft_launcher_end_turn(void)
{
    pthread_mutex_unlock(&turn);
}

int weft_store_publish(const char *key, const void *value, size_t bytes)
{
    if (our_place.size == 1)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&turn);
    int result = boot->put(key, value, bytes);
    if (result == WEFT_SUCCESS && !our_place.gets_wait)
        result = boot->fence();
    pthread_mutex_unlock(&turn);
    return result;
}

int weft_store_try_get(int rank, const char *key, void **value, size_t *bytes)
{
    pthread_mutex_lock(&turn);
    int result = boot ? boot->get(rank, key, value, bytes)
                      : weft_error(WEFT_ERR_OTHER, "the launcher gave no %s of rank %d", key, rank);
    pthread_mutex_unlock(&turn);
    return result;
}

/* Machines may share a name, and containers share a boot id, so a node is known by both. */
typedef struct node_mark {
    char text[sizeof weft_our_job->host + 40];
    int32_t first_rank;
} node_mark;

static size_t write_our_mark(node_mark *mark)
{
    size_t length = (size_t)sprintf(mark->text, "%s ", weft_our_job->host);
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        ssize_t got = read(file, mark->text + length, sizeof mark->text - length - 1);
        length += got > 0 ? (size_t)got : 0;
        close(file);
    }
    return length;
}

static int compare_marks(const void *left, const void *right)
{
    return strcmp(((const node_mark *)left)->text, ((const node_mark *)right)->text);
}

static int ask_for_node(int rank, void **known_marks, int32_t *node)
{
    void *text;
    size_t bytes;
    int result;
    while ((result = weft_store_try_get(rank, "node", &text, &bytes)) == WEFT_AGAIN)
        weft_nap(WEFT_MILLISECOND);
    WEFT_TRY(result);
    node_mark *mark = calloc(1, sizeof *mark);
    node_mark **known = NULL;
    if (mark) {
        memcpy(mark->text, text, bytes < sizeof mark->text ? bytes : sizeof mark->text - 1);
        mark->first_rank = rank;
        known = tsearch(mark, known_marks, compare_marks);
    }
    free(text);
    if (!known || *known != mark)
        free(mark);
    if (!known)
        return weft_out_of_memory();
    *node = (*known)->first_rank;
    return WEFT_SUCCESS;
}

static int ask_for_nodes(int32_t *node_of_rank)
{
    node_mark ours;
    void *known_marks = NULL;
    int result = weft_store_publish("node", ours.text, write_our_mark(&ours));
    for (int rank = 0; rank < our_place.size && result == WEFT_SUCCESS; rank++)
        result = ask_for_node(rank, &known_marks, &node_of_rank[rank]);
    tdestroy(known_marks, free);
    return result;
}

static int map_nodes(void)
{
    int32_t *node_of_rank = calloc((size_t)our_place.size, sizeof *node_of_rank);
    if (!node_of_rank)
        return weft_out_of_memory();
    int result = our_place.size > 1 ? boot->map_nodes(node_of_rank) : WEFT_SUCCESS;
    if (result == WEFT_DECLINED)
        result = ask_for_nodes(node_of_rank);
    if (result == WEFT_SUCCESS)
        return weft_procs_place(node_of_rank);
    free(node_of_rank);
    return result;
}

int weft_runtime_start(const weft_boot_ops *ops, const weft_boot_place *place)
{
    const weft_job *job = weft_our_job;
    our_place = *place;
    /* Another launcher sees one program where our mpiexec has handed it several. */
    const char *appnum = getenv("WEFT_MPIEXEC_APPNUM");
    if (appnum)
        our_place.appnum = (int)strtol(appnum, NULL, 10);
    our_pid = getpid();
    boot = ops;
    WEFT_TRY(weft_procs_start(place));
    weft_log_identify(job->rank, job->host);
    weft_stdio_prepare();
    weft_crash_prepare();
    WEFT_TRY(map_nodes());
    /* A launcher may take one host for several nodes. */
    uint64_t node = job->id ^ (uint64_t)weft_proc_node(job->rank) << 32;
    /* A process that cannot join goes on alone; whoever needs shared memory is told why. */
    (void)weft_node_join(node, job->local_rank, job->local_size);
    return WEFT_SUCCESS;
}

bool weft_runtime_needs_all_cards(void)
{
    return our_place.closes_at_finalize && boot && weft_our_job->node_count > 1;
}

static void close_launcher(void)
{
    if (boot && boot->close)
        boot->close();
    boot = NULL;
}

void weft_runtime_set_active(bool active)
{
    if (atomic_exchange(&is_active, active) == active)
        return;
    weft_local_set_active(active);
    bool closes = !active && our_place.closes_at_finalize;
    /* A later session may need any of them. MPI_Finalize has brought them all already. */
    for (weft_proc proc = 0; closes && boot && proc < our_place.size; proc++)
        (void)weft_card_fetch(proc);
    pthread_mutex_lock(&turn);
    if (closes)
        close_launcher();
    else if (boot && boot->set_active)
        boot->set_active(active);
    weft_singleton_daemon_set_active(active);
    pthread_mutex_unlock(&turn);
}

const char *weft_runtime_parent(void)
{
    return our_place.parent;
}

int weft_runtime_appnum(void)
{
    return our_place.appnum;
}

int weft_runtime_universe_size(void)
{
    return our_place.universe_size;
}

void weft_runtime_stop(void)
{
    if (getpid() != our_pid)
        return;
    /* Without a farewell, the launcher takes the exit for the failure that it is. */
    if (is_active || pthread_mutex_trylock(&turn) != 0)
        return;
    weft_singleton_daemon_await();
    close_launcher();
    pthread_mutex_unlock(&turn);
}
