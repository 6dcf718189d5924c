/* A counter that is read and then written, for the contract suite to catch. */
#include <sched.h>
#include <weft/osc.h>
#include <weft/sharedfp.h>

static weft_segment segment;

static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    static unsigned calls;
    volatile int64_t *counter = pointer->state;
    *before = *counter;
    /* So that the race is certain on a busy machine. */
    if (++calls % 1000 == 0)
        sched_yield();
    *counter = *before + etypes;
    return WEFT_SUCCESS;
}

static int set(weft_sharedfp *pointer, int64_t etypes)
{
    *(volatile int64_t *)pointer->state = etypes;
    return WEFT_SUCCESS;
}

static int attach(weft_sharedfp *pointer)
{
    WEFT_TRY(weft_segment_share(sizeof(int64_t), pointer->comm, &segment));
    pointer->state = segment.memory;
    return WEFT_SUCCESS;
}

static int detach(weft_sharedfp *pointer)
{
    (void)pointer;
    weft_segment_detach(&segment);
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(sharedfp, racy, .summary = "A shared file pointer that is not atomic",
               .ops = &(const weft_sharedfp_ops){
                   .attach = attach, .detach = detach, .fetch_and_add = fetch_and_add, .set = set});
