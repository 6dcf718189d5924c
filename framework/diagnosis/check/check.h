/* The parameter check: errors that an MPI library need not detect. The first one ends the job. */
#ifndef WEFT_DIAGNOSIS_CHECK_CHECK_H
#define WEFT_DIAGNOSIS_CHECK_CHECK_H

#include "diagnosis/observer.h"

#include <weft/pml.h>

/* Wraps the pml components. */
extern const weft_pml_ops weft_check_pml;

/* The parameter check_buffering: every send of the program's is synchronous. */
extern bool weft_check_forces_sends;

/* The parameter check_portability: what only other MPIs' tolerance allows is a mistake. */
extern bool weft_check_requires_portability;

void weft_check_start(void);
void weft_check_finalize(weft_comm *world, bool is_last);

/* The rest is between the checker's own files. */

/* On the card of each process that runs with the check. */
#define WEFT_CHECK_CARD_ENTRY ".check"

_Noreturn void weft_check_fail(const char *format, ...) WEFT_PRINTF(1, 2);

/* As in "MPI_Send at solver.c:12". It is sent to other ranks. */
typedef struct weft_location {
    char text[112];
} weft_location;

weft_location weft_location_of(weft_call_site site);

/* Typed data, as two ranks must agree on it. It is sent to other ranks. */
typedef struct weft_signature {
    int64_t bytes; /* -1 where the call does not specify it on this rank */
    uint64_t hash;
    int64_t count;   /* for messages, like the next */
    int32_t type_id; /* of a predefined type, or -1 */
    bool is_packed;  /* which matches any type */
} weft_signature;

weft_signature weft_signature_of(weft_block_size block);
const char *weft_signature_label(const weft_signature *signature);

/* Whether the program has used the communicator, and all its processes are checked. */
bool weft_comm_is_checked(const weft_comm *comm);

/* How many operations wait for other ranks, where they might not without the check. */
extern int64_t weft_check_waits;

/* messages.c */
void weft_check_await_sends(void);
/* Takes and reports any message that has arrived on the communicator. */
bool weft_check_take_unreceived(weft_comm *comm);
int weft_check_count_unreceived(void); /* waits until each is reported */

/* collectives.c */
void weft_check_collective(const weft_seen_call *call, weft_comm *comm, const char *name);
void weft_check_await_collectives(void);

/* buffers.c */
void weft_check_blocking_receive(const weft_seen_call *call);
void weft_check_choose_buffers(const weft_seen_call *call, weft_tracked *request);
void weft_check_guard_buffers(weft_tracked *request);
void weft_check_release_buffers(weft_tracked *request, bool is_complete);

#endif
