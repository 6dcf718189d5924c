/* Chooses the one pml of this process. */
#include "pml/select.h"

#include "base/loader.h"
#include "base/report.h"
#include "pml/transfer.h"
#include "runtime/comm.h"
#include "runtime/runtime.h"

WEFT_FRAMEWORK(pml, "Matched messages")

weft_pml_ops weft_pml;
int weft_largest_tag;
int64_t weft_unattended_sends;

static weft_pml_limits limits;

static int never_at_once(const weft_transfer *transfer)
{
    (void)transfer;
    return WEFT_AGAIN;
}

static int ask(const weft_candidate *candidate, void *unused)
{
    (void)unused;
    const weft_pml_ops *ops = candidate->ops;
    return ops->open(&limits);
}

int weft_pml_start(void)
{
    static const weft_candidate *chosen;
    if (chosen)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_framework_select(&weft_pml_framework, NULL, ask, NULL, &chosen));
    weft_pml = *(const weft_pml_ops *)chosen->ops;
    if (!weft_pml.try_send)
        weft_pml.try_send = never_at_once;
    weft_largest_tag = limits.largest_tag;
    weft_comm_set_limits(limits.contexts, limits.ranks);
    weft_comm_on_reuse(weft_pml.forget);
    return weft_card_publish(chosen->component->name, limits.wire_version);
}

const weft_pml_limits *weft_pml_get_limits(void)
{
    return &limits;
}

static bool is_drained(void *unused)
{
    (void)unused;
    return weft_unattended_sends == 0 && (!weft_pml.flushed || weft_pml.flushed());
}

static void describe_drain(void *unused, weft_report *report)
{
    (void)unused;
    weft_describe_abandoned(report);
    if (report->count == 0)
        weft_report_add(report, -1, "the receivers of messages that it has sent");
}

void weft_pml_drain(void)
{
    weft_wait(&(const weft_condition){is_drained, describe_drain}, NULL);
}

void weft_pml_stop(void)
{
    if (weft_pml.close)
        weft_pml.close();
}
