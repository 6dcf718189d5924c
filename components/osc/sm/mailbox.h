/* Each process has a mailbox in shared memory that holds one work item: a copy to or from the
   owner's private memory, which an origin posts and the owner does when it next polls. */
#ifndef OSC_SM_MAILBOX_H
#define OSC_SM_MAILBOX_H

#include "locks.h"

enum { MAILBOX_RUNS = 256, MAILBOX_BYTES = 32768 };

typedef enum work_state { WORK_NONE, WORK_POSTED, WORK_TAKEN, WORK_DONE } work_state;

typedef struct mailbox {
    mutex lock; /* held by the origin */
    /* A short work item and its data fit one cache line. */
    _Alignas(WEFT_CACHE_LINE) _Atomic uint8_t state; /* back to WORK_NONE if it was not done */
    bool is_write;                                   /* the owner's memory is written */
    bool by_single_copy; /* runs[0] is the owner's and runs[1] the origin's, with no data here */
    uint16_t run_count;
    int32_t origin; /* a local rank */
    _Alignas(16) struct iovec runs[MAILBOX_RUNS + MAILBOX_BYTES / sizeof(struct iovec)];
} mailbox;

static inline char *mailbox_data(mailbox *self)
{
    return (char *)&self->runs[self->run_count];
}

/* Gives all mailboxes, by local rank. Ours is polled from the first open to the last close. */
int mailboxes_open(mailbox **all);
void mailboxes_close(void);

#endif
