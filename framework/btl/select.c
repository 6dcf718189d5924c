/* Opens every btl that will serve, and gives each peer the best that reaches it. */
#include <stdlib.h>
#include <string.h>
#include <weft/btl.h>

#include "base/loader.h"
#include "base/text.h"

WEFT_FRAMEWORK(btl, "Transports between two processes")

typedef struct open_btl {
    const weft_candidate *candidate;
    const weft_btl_ops *ops;
    weft_source source;
    struct open_btl *next; /* in falling priority */
} open_btl;

/* Why a btl declined to open, which may be why no other reaches a peer. */
typedef struct refusal {
    const weft_candidate *candidate;
    struct refusal *next;
    char reason[];
} refusal;

static open_btl *opened;
static refusal *refusals;

static void note_refusal(const weft_candidate *candidate)
{
    size_t bytes = strlen(weft_message()) + 1;
    refusal *noted = malloc(sizeof *noted + bytes);
    weft_candidate_declined(candidate);
    if (!noted)
        return;
    *noted = (refusal){candidate, refusals};
    memcpy(noted->reason, weft_message(), bytes);
    refusals = noted;
}

static int open_one(const weft_candidate *candidate, const weft_btl_user *user, open_btl **place)
{
    const weft_btl_ops *ops = candidate->ops;
    open_btl *btl = malloc(sizeof *btl);
    int result = btl ? ops->open(user) : weft_out_of_memory();
    if (result != WEFT_SUCCESS) {
        free(btl);
        return result;
    }
    weft_source source = {.poll = ops->poll, .arm = ops->arm, .rests = ops->rests};
    source.settled = ops->settled ? ops->settled : ops->flushed;
    *btl = (open_btl){candidate, ops, source, *place};
    if (ops->poll)
        weft_source_add(&btl->source);
    *place = btl;
    return WEFT_SUCCESS;
}

int weft_btl_open_all(const weft_btl_user *user)
{
    const weft_candidate *candidate;
    WEFT_TRY(weft_framework_open(&weft_btl_framework, &candidate));
    for (open_btl **place = &opened; candidate; candidate = candidate->next) {
        int result = open_one(candidate, user, place);
        if (result == WEFT_DECLINED) {
            note_refusal(candidate);
            continue;
        }
        WEFT_TRY(result);
        weft_candidate_chosen(candidate);
        place = &(*place)->next;
    }
    if (!opened)
        return weft_framework_none(&weft_btl_framework, NULL);
    weft_framework_explain(&weft_btl_framework, NULL);
    return WEFT_SUCCESS;
}

void weft_btl_close_all(void)
{
    for (open_btl *btl = opened; btl; btl = btl->next) {
        weft_source_remove(&btl->source);
        if (btl->ops->close)
            btl->ops->close();
    }
}

bool weft_btl_all_flushed(void)
{
    for (const open_btl *btl = opened; btl; btl = btl->next)
        if (btl->ops->flushed && !btl->ops->flushed())
            return false;
    return true;
}

int weft_btl_connect(weft_btl_link *link, const weft_component **chosen, const weft_btl_ops **ops)
{
    for (const open_btl *btl = opened; btl; btl = btl->next) {
        int result = btl->ops->connect(link);
        if (result != WEFT_DECLINED) {
            weft_candidate_carries(btl->candidate);
            *chosen = btl->candidate->component;
            *ops = btl->ops;
            return result;
        }
        weft_candidate_declined(btl->candidate);
    }
    for (const refusal *each = refusals; each; each = each->next) {
        weft_set_message("%s", each->reason);
        weft_candidate_declined(each->candidate);
    }
    return weft_framework_none(&weft_btl_framework,
                               weft_label("messages to %s", weft_proc_label(link->peer)));
}
