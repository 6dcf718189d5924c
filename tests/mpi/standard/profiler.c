/* A profiling library over every function, which the MPI tests link. It adds the name of each
   function that a test calls to the file that CALLED_FUNCTIONS names. */
#include "profiler.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

static int record = -1;
static _Thread_local long calls;
static _Thread_local const char *last_call;

__attribute__((constructor)) static void open_record(void)
{
    const char *path = getenv("CALLED_FUNCTIONS");
    if (path)
        record = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

long profiled_calls(void)
{
    return calls;
}

const char *last_profiled_call(void)
{
    return last_call;
}

/* Relaxed, so as not to hide a race from ThreadSanitizer. */
static void note(const char *name, atomic_flag *recorded)
{
    calls++;
    last_call = name;
    if (record < 0 || atomic_flag_test_and_set_explicit(recorded, memory_order_relaxed))
        return;
    if (writev(record, (struct iovec[]){{(char *)name, strlen(name)}, {"\n", 1}}, 2) < 0)
        atomic_flag_clear_explicit(recorded, memory_order_relaxed);
}

#define FUNCTION(type, name, parameters, arguments, samples)                                       \
    type name parameters                                                                           \
    {                                                                                              \
        static atomic_flag recorded = ATOMIC_FLAG_INIT;                                            \
        note(#name, &recorded);                                                                    \
        return P##name arguments;                                                                  \
    }
#include <every_function.h>
