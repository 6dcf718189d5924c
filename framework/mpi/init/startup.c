/* Starts the library for the first session, and stops it at exit. */
#include "boot/boot.h"
#include "coll/select.h"
#include "diagnosis/deadlock/deadlock.h"
#include "diagnosis/diagnosis.h"
#include "mca/loader.h"
#include "mca/param.h"
#include "mpi/errors/raise.h"
#include "mpi/info/info.h"
#include "mpi/init/other_mpi.h"
#include "mpi/init/session.h"
#include "pml/select.h"
#include "proc/runtime.h"
#include "progress/lock.h"
#include "progress/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum phase { UNSTARTED, STARTING, RUNNING, FAILED, STOPPED } phase;

bool weft_mpi_is_active;

static phase state;
static int references;
static char *failure;
static pid_t our_pid;
static bool is_exiting;

static void stop(void)
{
    if (state == RUNNING) {
        weft_diagnosis_stop();
        weft_pml_stop();
    }
    state = STOPPED;
    weft_runtime_stop();
}

/* A handler that the program registered earlier runs after this one, and may still use MPI. */
static void at_exit(void)
{
    if (getpid() != our_pid)
        return;
    is_exiting = true;
    weft_thread_halt();
    if (weft_mpi_is_active)
        return;
    weft_enter();
    stop();
    weft_leave();
}

/* While a parallel debugger attaches to the ranks, mpiexec keeps that descriptor from being ready.
 */
static void await_debugger(void)
{
    const char *gate = getenv("WEFT_MPIEXEC_GATE");
    if (gate)
        TEMP_FAILURE_RETRY(
            poll(&(struct pollfd){.fd = (int)strtol(gate, NULL, 10), .events = POLLIN}, 1, -1));
}

static int start_frameworks(void)
{
    await_debugger();
    WEFT_TRY(weft_params_load());
    WEFT_TRY(weft_boot_start());
    weft_runtime_set_active(true);
    WEFT_TRY(weft_require_single_mpi());
    WEFT_TRY(weft_settings_check());
    weft_deadlock_start();
    WEFT_TRY(weft_diagnosis_prepare());
    WEFT_TRY(weft_pml_start(weft_diagnosis_pml()));
    weft_diagnosis_start();
    return weft_coll_start();
}

static int start(void)
{
    state = STARTING;
    our_pid = getpid();
    int result = start_frameworks();
    /* Only now, so that it runs before the handlers of the libraries that components load. */
    if (result == WEFT_SUCCESS && atexit(at_exit) != 0)
        result = weft_out_of_memory();
    if (result != WEFT_SUCCESS)
        failure = strdup(weft_message());
    state = result == WEFT_SUCCESS ? RUNNING : FAILED;
    weft_info_env_changed();
    return result;
}

static bool start_is_over(void *unused)
{
    (void)unused;
    return state != STARTING;
}

static void describe_start(void *unused, weft_report *report)
{
    (void)unused;
    weft_report_add(report, -1, "another thread to start MPI");
}

int weft_instance_retain(void)
{
    if (state == UNSTARTED)
        WEFT_TRY(start());
    if (state == STARTING)
        weft_wait(&(const weft_condition){start_is_over, describe_start}, NULL);
    if (state == FAILED)
        return weft_error(WEFT_ERR_OTHER, "MPI has failed to start: %s", failure ? failure : "");
    if (state == STOPPED)
        return weft_error(WEFT_ERR_OTHER, "MPI cannot start again while the process exits");
    references++;
    weft_mpi_is_active = true;
    weft_thread_allow();
    weft_runtime_set_active(true);
    return WEFT_SUCCESS;
}

void weft_instance_prepare_release(weft_comm *world)
{
    weft_diagnosis_finalize(world, references == 1);
}

void weft_instance_release(void)
{
    if (references == 1) {
        weft_thread_stop();
        weft_pml_drain();
        weft_deadlock_note_finalized();
    }
    if (--references > 0) {
        weft_thread_allow(); /* another thread may have started a session meanwhile */
        return;
    }
    weft_mpi_is_active = false;
    weft_runtime_set_active(false);
    if (is_exiting)
        stop();
}
