/* For the targets that need a running library, and a process of another job for each input. */
#ifndef TESTS_FUZZ_STRANGER_H
#define TESTS_FUZZ_STRANGER_H

#include <weft/process.h>

#include "fuzz.h"
#include "mpi/init/session.h"
#include "proc/runtime.h"
#include "progress/lock.h"

/* Starts as a job of one rank, and keeps the library's lock. */
static inline void start_once(const char *btl)
{
    static bool started;
    if (started)
        return;
    started = true;
    setenv("WEFT_MCA_pml", "match", 1);
    setenv("WEFT_MCA_btl", btl, 1);
    weft_enter();
    REQUIRE(weft_instance_retain() == WEFT_SUCCESS);
}

static inline weft_proc new_stranger(void)
{
    static int met;
    weft_proc proc;
    weft_proc_id id = {.job = weft_our_job->id + 1, .rank = met++, .job_size = 1 << 30};
    REQUIRE(weft_proc_find(id, &proc) == WEFT_SUCCESS);
    return proc;
}

#endif
