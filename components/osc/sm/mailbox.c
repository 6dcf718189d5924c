/* The owner's side of a mailbox. */
#include "mailbox.h"

static mailbox *mailboxes, *ours;
static int users;

static void copy_runs(void)
{
    char *data = mailbox_data(ours);
    for (const struct iovec *run = ours->runs; run < ours->runs + ours->run_count; run++) {
        if (ours->is_write)
            weft_copy_to_window(run->iov_base, data, (int64_t)run->iov_len);
        else
            weft_copy(data, run->iov_base, (int64_t)run->iov_len);
        data += run->iov_len;
    }
}

static bool copy_with_origin(void)
{
    return weft_node_can_copy(ours->origin) &&
           (ours->is_write ? weft_node_read : weft_node_write)(ours->origin, &ours->runs[0], 1,
                                                               &ours->runs[1], 1) == WEFT_SUCCESS;
}

static bool serve(void)
{
    uint8_t posted = WORK_POSTED;
    if (WEFT_LIKELY(atomic_load_explicit(&ours->state, memory_order_relaxed) != posted) ||
        !atomic_compare_exchange_strong(&ours->state, &posted, WORK_TAKEN))
        return false;
    int origin = ours->origin;
    bool done = true;
    if (ours->by_single_copy)
        done = copy_with_origin();
    else
        copy_runs();
    atomic_store_explicit(&ours->state, done ? WORK_DONE : WORK_NONE, memory_order_release);
    weft_doorbell_ring(origin);
    return true;
}

static weft_source source = {.poll = serve};

int mailboxes_open(mailbox **all)
{
    if (!mailboxes) {
        void *memory;
        WEFT_TRY(weft_node_area("osc_sm mailboxes",
                                (size_t)weft_our_job->local_size * sizeof *mailboxes, &memory));
        mailboxes = memory;
        ours = &mailboxes[weft_our_job->local_rank];
    }
    users++;
    weft_source_add(&source);
    weft_async_begin();
    *all = mailboxes;
    return WEFT_SUCCESS;
}

void mailboxes_close(void)
{
    weft_async_end();
    if (--users == 0)
        weft_source_remove(&source);
}
