/* Chooses the one pml of this process. */
#include "pml/select.h"

#include "btl/select.h"
#include "mca/loader.h"
#include "pml/transfer.h"
#include "proc/comm.h"
#include "proc/runtime.h"

WEFT_FRAMEWORK(pml, "Matched messages")

weft_pml_ops weft_pml;
int weft_largest_tag;
int64_t weft_buffered_sends;

static weft_pml_limits limits;
static const weft_candidate *opening; /* whose `open` is running */
static char names[256];               /* of the chosen one, and those that it wraps */

static int never_at_once(const weft_transfer *transfer)
{
    (void)transfer;
    return WEFT_AGAIN;
}

static int ask(const weft_candidate *candidate, void *offered)
{
    const weft_pml_ops *ops = candidate->ops;
    const weft_candidate *wrapper = opening;
    size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s%s", used ? "," : "",
             candidate->component->name);
    opening = candidate;
    int result = ops->open(offered);
    opening = wrapper;
    if (result == WEFT_SUCCESS)
        weft_candidate_carries(candidate);
    else
        names[used] = '\0';
    return result;
}

static void do_nothing(void)
{
}

static void keep_context(uint32_t context)
{
    (void)context;
}

static bool is_always_flushed(void)
{
    return true;
}

static weft_pml_ops completed(const weft_pml_ops *given)
{
    weft_pml_ops ops = *given;
    ops.close = ops.close ? ops.close : do_nothing;
    ops.forget = ops.forget ? ops.forget : keep_context;
    ops.flushed = ops.flushed ? ops.flushed : is_always_flushed;
    ops.try_send = ops.try_send ? ops.try_send : never_at_once;
    return ops;
}

static int open_best(weft_pml_limits *offered, weft_pml_ops *ops)
{
    const weft_candidate *chosen;
    WEFT_TRY(weft_framework_select(&weft_pml_framework, NULL, ask, offered, &chosen));
    *ops = completed(chosen->ops);
    return WEFT_SUCCESS;
}

int weft_pml_open_next(weft_pml_limits *offered, weft_pml_ops *next)
{
    if (!opening) /* the caller is the core's own wrapper */
        return open_best(offered, next);
    const weft_candidate *candidate;
    WEFT_TRY(weft_candidates_below(opening, &candidate));
    for (; candidate; candidate = candidate->next) {
        int result = ask(candidate, offered);
        if (result == WEFT_SUCCESS) {
            weft_candidate_chosen(candidate);
            *next = completed(candidate->ops);
        }
        if (result != WEFT_DECLINED)
            return result;
        weft_candidate_declined(candidate);
    }
    return weft_decline("it wraps another pml, and none of a lower priority can serve");
}

int weft_pml_start(const weft_pml_ops *wrapper)
{
    if (weft_pml.open)
        return WEFT_SUCCESS;
    WEFT_TRY(wrapper ? wrapper->open(&limits) : open_best(&limits, &weft_pml));
    if (wrapper)
        weft_pml = completed(wrapper);
    weft_largest_tag = limits.largest_tag;
    weft_comm_set_limits(limits.contexts, limits.ranks);
    weft_comm_on_reuse(weft_pml.forget);
    return weft_card_publish(names, limits.wire_version);
}

const weft_pml_limits *weft_pml_get_limits(void)
{
    return &limits;
}

static bool is_drained(void *unused)
{
    (void)unused;
    return weft_buffered_sends == 0 && weft_pml.flushed() && weft_btls_are_flushed();
}

static void describe_drain(void *unused, weft_report *report)
{
    (void)unused;
    weft_describe_unattended(report);
}

void weft_pml_drain(void)
{
    weft_wait(&(const weft_condition){is_drained, describe_drain}, NULL);
}

void weft_pml_stop(void)
{
    weft_pml.close();
    weft_btls_close();
}
