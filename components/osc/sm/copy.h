/* Copying to and from the private memory of another rank of the node. */
#ifndef OSC_SM_COPY_H
#define OSC_SM_COPY_H

#include "mailbox.h"

/* One rank, as one window sees it. */
typedef struct target_rank {
    const weft_osc *osc;
    int rank, local_rank;
    mailbox *mailbox;
    /* An exponential back-off from its mailbox, while it does not poll. */
    int tries_to_skip, last_skipped;
} target_rank;

/* Copies all that is left of `theirs`, and moves `ours` on by as much. It may block. */
int copy_remote(target_rank *peer, bool is_write, weft_cursor *ours, weft_cursor theirs);

#endif
