/* Starts and stops the process's part in its job, and serializes the calls to the boot component.
 */
#include "proc/private.h"
#include "progress/idle.h"
#include "shmem/node.h"
#include "util/clock.h"
#include "util/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const weft_boot_ops *_Atomic boot;
static weft_boot_place our_place = {.appnum = -1, .universe_size = -1};
static pid_t our_pid;
static atomic_bool is_active;
static bool launcher_reports_deaths;

/* Its holder never waits for the library's lock, so it may be taken with or without that. */
static pthread_mutex_t boot_lock = PTHREAD_MUTEX_INITIALIZER;

const weft_boot_ops *weft_launcher(void)
{
    return boot;
}

const weft_boot_ops *weft_launcher_lock(void)
{
    pthread_mutex_lock(&boot_lock);
    return boot;
}

bool weft_launcher_trylock(void)
{
    return pthread_mutex_trylock(&boot_lock) == 0;
}

void weft_launcher_unlock(void)
{
    pthread_mutex_unlock(&boot_lock);
}

int weft_store_publish(const char *key, const void *value, size_t bytes)
{
    if (our_place.size == 1)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&boot_lock);
    int result = boot->put(key, value, bytes);
    if (result == WEFT_SUCCESS && !our_place.gets_wait)
        result = boot->fence();
    pthread_mutex_unlock(&boot_lock);
    return result;
}

int weft_store_try_get(int rank, const char *key, void **value, size_t *bytes)
{
    pthread_mutex_lock(&boot_lock);
    int result = boot ? boot->get(rank, key, value, bytes)
                      : weft_error(WEFT_ERR_OTHER, "the launcher gave no %s of rank %d", key, rank);
    pthread_mutex_unlock(&boot_lock);
    return result;
}

/* One server may answer all ranks, so those of a large job ask more seldom. */
static bool is_time_to_ask(void)
{
    static int64_t next_time;
    if (weft_now() < next_time)
        return false;
    next_time = weft_now() + WEFT_SECOND / 2 + our_place.size * (int64_t)WEFT_MILLISECOND;
    return true;
}

void weft_launcher_report_dead(void)
{
    if (!launcher_reports_deaths || !is_time_to_ask() || !weft_launcher_trylock())
        return;
    int result = WEFT_AGAIN, rank;
    while (boot && (result = boot->next_dead_rank(&rank)) == WEFT_SUCCESS) {
        if (rank < 0 || rank >= our_place.size || rank == our_place.rank)
            continue;
        weft_set_message("the launcher reports that %s has ended without finalizing MPI",
                         weft_proc_label(rank));
        weft_peer_lose(rank);
    }
    launcher_reports_deaths = result == WEFT_AGAIN;
    weft_launcher_unlock();
}

/* Another launcher knows less than the mpiexec that has handed the job to it. */
static void adopt_mpiexec_variables(void)
{
    const char *appnum = getenv("WEFT_MPIEXEC_APPNUM"),
               *universe = getenv("WEFT_MPIEXEC_UNIVERSE_SIZE");
    if (appnum)
        our_place.appnum = (int)strtol(appnum, NULL, 10);
    if (universe)
        our_place.universe_size = (int)strtol(universe, NULL, 10);
    if (!our_place.parent)
        our_place.parent = getenv("WEFT_MPIEXEC_PARENT");
}

/* weft_runtime_spawn writes KEY@PORT. This leaves the port. */
static uint64_t take_invitation(void)
{
    char *rest = NULL;
    uint64_t key = our_place.parent ? strtoull(our_place.parent, &rest, 16) : 0;
    if (!rest || *rest != '@')
        return 0;
    our_place.parent = rest + 1;
    return key;
}

bool weft_runtime_spans_hosts(void)
{
    return weft_our_job->node_count > 1 || getenv("WEFT_MPIEXEC_MANY_HOSTS");
}

int weft_runtime_start(const weft_boot_ops *ops, const weft_boot_place *place)
{
    const weft_job *job = weft_our_job;
    our_place = *place;
    if (ops->put) /* not in a singleton that a rank has started */
        adopt_mpiexec_variables();
    our_pid = getpid();
    boot = ops;
    weft_stdio_prepare();
    weft_crash_prepare();
    WEFT_TRY(weft_procs_start(place));
    /* Within a node, shared memory shows every death. */
    launcher_reports_deaths = ops->next_dead_rank && job->node_count > 1;
    if (launcher_reports_deaths)
        weft_idle_check = weft_peers_look_for_dead;
    /* A launcher may take one host for several nodes. */
    uint64_t node = job->id ^ (uint64_t)weft_proc_node(job->rank) << 32;
    /* A process that cannot join goes on alone; whoever needs shared memory is told why. */
    (void)weft_node_join(job, node, take_invitation());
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
    weft_member_set_active(active);
    bool closes = !active && our_place.closes_at_finalize;
    /* A later session may need any of them. MPI_Finalize has brought them all already. */
    for (weft_proc proc = 0; closes && boot && proc < our_place.size; proc++)
        (void)weft_card_fetch(proc);
    pthread_mutex_lock(&boot_lock);
    if (closes)
        close_launcher();
    else if (boot && boot->set_active)
        boot->set_active(active);
    weft_singleton_daemon_set_active(active);
    pthread_mutex_unlock(&boot_lock);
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
    /* If we exit without closing, the launcher rightly reports a failure. */
    if (is_active || pthread_mutex_trylock(&boot_lock) != 0)
        return;
    weft_node_leave();
    weft_singleton_daemon_await();
    close_launcher();
    pthread_mutex_unlock(&boot_lock);
}
