/* The owner's side of a desk. */
#include "desk.h"

static desk *desks, *ours;
static int users;

static void copy_runs(void)
{
    char *data = desk_data(ours);
    for (const struct iovec *run = ours->runs; run < ours->runs + ours->run_count; run++) {
        if (ours->inward)
            weft_copy_to_window(run->iov_base, data, (int64_t)run->iov_len);
        else
            weft_copy(data, run->iov_base, (int64_t)run->iov_len);
        data += run->iov_len;
    }
}

static bool copy_with_visitor(void)
{
    return weft_node_can_copy(ours->visitor) &&
           (ours->inward ? weft_node_read : weft_node_write)(ours->visitor, &ours->runs[0], 1,
                                                             &ours->runs[1], 1) == WEFT_SUCCESS;
}

static bool serve(void)
{
    uint8_t left = ERRAND_LEFT;
    if (WEFT_LIKELY(atomic_load_explicit(&ours->state, memory_order_relaxed) != left) ||
        !atomic_compare_exchange_strong(&ours->state, &left, ERRAND_TAKEN))
        return false;
    int visitor = ours->visitor;
    bool done = true;
    if (ours->by_single_copy)
        done = copy_with_visitor();
    else
        copy_runs();
    atomic_store_explicit(&ours->state, done ? ERRAND_DONE : ERRAND_NONE, memory_order_release);
    weft_doorbell_ring(visitor);
    return true;
}

static weft_source source = {.poll = serve};

int desks_open(desk **all)
{
    if (!desks) {
        void *memory;
        WEFT_TRY(weft_node_area("osc_sm desks", (size_t)weft_our_job->local_size * sizeof *desks,
                                &memory));
        desks = memory;
        ours = &desks[weft_our_job->local_rank];
    }
    if (users++ == 0)
        weft_source_add(&source);
    *all = desks;
    return WEFT_SUCCESS;
}

void desks_close(void)
{
    if (--users == 0)
        weft_source_remove(&source);
}
