/* The names, types and values here are those of the MPI Forum's "MPIR Process Acquisition
   Interface". A debugger reads and writes the variables, and sets a breakpoint on the function. */
#include "debugger.h"

#include "../command/options.h"
#include "../job/supervisor.h"
#include "util/clock.h"
#include "util/read_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    char *host_name;
    char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_DEBUG_SPAWNED = 1 };

MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_being_debugged, MPIR_debug_state;

/* These two count by being defined: this process is no rank, and it releases the ranks itself. */
int MPIR_i_am_starter, MPIR_partial_attach_ok;

__attribute__((noinline)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory");
}

static MPIR_PROCDESC *table;
static strings paths; /* owns the table's names: a leak checker does not look into shared memory */
static int size;
static bool has_stopped;

bool debugger_is_waiting(void)
{
    return MPIR_being_debugged && !has_stopped;
}

void debugger_make_table(layout places)
{
    size = programs_size(options.programs);
    table = mmap(NULL, (size_t)size * sizeof *table, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        die(STATUS_FAILED, "cannot make the table of ranks for debuggers: %m");
    char *only_host = layout_is_local(places) ? (char *)our_host() : NULL;
    FOR_EACH_PLACED_RANK (number, where, places, size)
        table[number].host_name = only_host ? only_host : where->host;
    MPIR_PROCDESC *entry = table;
    for (const program *each = options.programs; each; each = each->next) {
        char *path = absolute_path(each->path);
        strings_add(&paths, path);
        for (int i = 0; i < each->ranks; i++)
            entry++->executable_name = path;
    }
}

void debugger_note_rank(int number, pid_t pid)
{
    if (number >= 0 && number < size)
        table[number].pid = pid;
}

static bool is_complete(void)
{
    for (int number = size - 1; number >= 0; number--)
        if (table[number].pid == 0)
            return false;
    return size > 0;
}

bool debugger_publish(void)
{
    if (!is_complete())
        return false;
    MPIR_proctable = table;
    MPIR_proctable_size = size;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    if (debugger_is_waiting()) {
        has_stopped = true;
        MPIR_Breakpoint();
    }
    return true;
}

int debugger_make_gate(void)
{
    int ends[2];
    if (pipe(ends) != 0 || dup2(ends[0], DEBUGGER_GATE) < 0)
        die(STATUS_FAILED, "cannot hold the ranks for the debugger: %m");
    close(ends[0]);
    putenv(formatted("WEFT_MPIEXEC_GATE=%d", DEBUGGER_GATE));
    return ends[1];
}

/* Until then a rank has the name of the process that forked it. */
static void await_exec(pid_t pid)
{
    char *path = formatted("/proc/%d/comm", pid), name[32];
    while (weft_read_file(path, name, sizeof name) && strcmp(name, JOB_PROCESS_NAME "\n") == 0)
        weft_nap(WEFT_MILLISECOND);
    free(path);
}

void debugger_serve_local_job(int *gate)
{
    if (!is_complete())
        return;
    for (int number = 0; number < size && *gate >= 0; number++)
        await_exec(table[number].pid);
    debugger_publish();
    if (*gate >= 0)
        close(*gate);
    *gate = -1;
}
