/* Processes: who they are, where they run, and the cards that say how to reach them. */
#ifndef WEFT_PROCESS_H
#define WEFT_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/error.h>

/* A process, as a small number that means something in this process alone. Those of our own job
   are their ranks; other jobs follow as we connect to them. */
typedef int32_t weft_proc;

/* A process, as everyone knows it. */
typedef struct weft_proc_id {
    uint64_t job;
    int32_t rank;
    int32_t job_size;
} weft_proc_id;

typedef struct weft_job {
    uint64_t id;
    int rank, size;
    int node_count;
    int local_rank, local_size; /* among the job's processes on this node */
    char host[256];
} weft_job;

/* Complete before any component but boot's is opened. */
extern const weft_job *const weft_our_job;

weft_proc_id weft_proc_identify(weft_proc proc);

/* The number of a process, given now if its job is new to us. */
int weft_proc_find(weft_proc_id id, weft_proc *proc);

/* From 0 to node_count - 1, or -1 for a process of another job. */
int weft_proc_node(weft_proc proc);

/* Its place among our job's processes on this node, or -1 if it is not one of them. */
int weft_proc_local_rank(weft_proc proc);
weft_proc weft_proc_of_local_rank(int local_rank);

/* Tells whether a process of any job shares memory with this one, and gives its local rank as
   <weft/node.h> takes it. The answer is final once we have heard from that process in any way, and
   both sides then give the same. It turns false when a process of another job has ended. */
bool weft_proc_in_family(weft_proc proc, int *local_rank);

/* For messages: "rank 3 on n2". The text lasts until this thread has asked for four more. */
const char *weft_proc_label(weft_proc proc);

/* Ends the whole job, with `message` shown once if it is not NULL. The message gets "weft: rank 2
   on n1: " in front. It is the last resort of a component that has no call to return an error to.
 */
_Noreturn void weft_runtime_abort(int status, const char *message);

/* For a component that keeps retrying an allocation, with no call to return an error to. Ends the
   job once such retries have gone on for 5 seconds. `what` is as in "a message". */
void weft_note_lack_of_memory(const char *what) __attribute__((cold));

/* Puts a copy of an address on our card. Only while the pml or a btl opens. */
int weft_card_add(const char *name, const void *address, size_t bytes);

/* Fetches a process's card, and checks that its pml and wire version are ours. The first time,
   this blocks until that process has started MPI, and other threads run meanwhile unless it is
   called inside a poll. */
int weft_card_fetch(weft_proc proc);

/* An address on a fetched card, or NULL. It is aligned to 8 bytes, and lasts until exit. */
const void *weft_card_address(weft_proc proc, const char *name, size_t *bytes);

#endif
