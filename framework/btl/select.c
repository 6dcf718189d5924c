/* Opens every btl that will serve, and gives each peer the best that reaches it. */
#include "btl/select.h"

#include <stdlib.h>
#include <string.h>
#include <weft/peer.h>

#include "mca/loader.h"
#include "util/text.h"

WEFT_FRAMEWORK(btl, "Transports between two processes")

typedef struct btl {
    const weft_candidate *candidate;
    const weft_btl_ops *ops; /* NULL if it declined to open */
    char *refusal;           /* then why: it may explain why no btl reaches a peer */
    weft_source source;
} btl;

static btl *btls; /* in falling priority */
static size_t btl_count;
static weft_btl_user user = {.lost = weft_peer_lose};

int64_t weft_max_passive_receive = -1;

static bool is_always_settled(void)
{
    return true;
}

static int open_one(btl *self)
{
    const weft_btl_ops *ops = self->candidate->ops;
    int result = ops->open(&user);
    if (result == WEFT_DECLINED) {
        self->refusal = strdup(weft_message());
        weft_candidate_declined(self->candidate);
    }
    WEFT_TRY(result);
    weft_candidate_chosen(self->candidate);
    self->ops = ops;
    if (weft_our_job->size == 1 || (ops->connects_node_at_once && weft_our_job->node_count == 1))
        weft_max_passive_receive = WEFT_BTL_WHOLE;
    self->source = (weft_source){.poll = ops->poll,
                                 .arm = ops->arm,
                                 .settled = ops->settled ? ops->settled : is_always_settled};
    if (ops->poll)
        weft_source_add(&self->source);
    self->source.is_unused = true;
    return WEFT_SUCCESS;
}

int weft_btls_open(weft_btl_deliver *deliver)
{
    const weft_candidate *candidates;
    WEFT_TRY(weft_framework_open(&weft_btl_framework, &candidates));
    size_t count = 1, opened = 0;
    for (const weft_candidate *each = candidates; each; each = each->next)
        count++;
    if (!(btls = calloc(count, sizeof *btls)))
        return weft_out_of_memory();
    user.deliver = deliver;
    for (const weft_candidate *each = candidates; each; each = each->next) {
        btls[btl_count].candidate = each;
        int result = open_one(&btls[btl_count++]);
        if (result > 0)
            return result;
        opened += result == WEFT_SUCCESS;
    }
    if (opened == 0)
        return weft_framework_none(&weft_btl_framework, NULL);
    weft_framework_explain(&weft_btl_framework, NULL);
    return WEFT_SUCCESS;
}

void weft_btls_close(void)
{
    for (btl *each = btls; each < btls + btl_count; each++) {
        weft_source_remove(&each->source);
        if (each->ops && each->ops->close)
            each->ops->close();
    }
}

bool weft_btls_are_flushed(void)
{
    bool flushed = true;
    for (const btl *each = btls; each < btls + btl_count; each++)
        flushed &= !each->ops || !each->ops->flushed || each->ops->flushed();
    return flushed;
}

static int connect_through(btl *self, weft_peer *peer)
{
    int result = self->ops ? self->ops->connect(&peer->link)
                           : weft_decline("%s", self->refusal ? self->refusal : "it did not open");
    if (result == WEFT_DECLINED) {
        weft_candidate_declined(self->candidate);
        return result;
    }
    weft_candidate_carries(self->candidate);
    WEFT_TRY(result);
    self->source.is_unused = false;
    peer->btl = self->ops;
    peer->btl_component = self->candidate->component;
    return WEFT_SUCCESS;
}

int weft_peer_connect(weft_peer *peer)
{
    WEFT_TRY(weft_peer_check(peer));
    if (peer->btl)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_card_request(peer));
    int result = WEFT_DECLINED;
    for (btl *each = btls; each < btls + btl_count && result == WEFT_DECLINED; each++)
        result = connect_through(each, peer);
    if (result == WEFT_DECLINED)
        result = weft_framework_none(
            &weft_btl_framework, weft_label("messages to %s", weft_proc_label(peer->link.peer)));
    /* A peer that we cannot reach cannot answer either, so no receive may wait for it. */
    if (result != WEFT_SUCCESS && result != WEFT_ERR_NO_MEM)
        weft_peer_lose(peer->link.peer);
    return result;
}

unsigned weft_btl_find_rma(const weft_btl_ops **ops, const char **name)
{
    for (const btl *each = btls; each < btls + btl_count; each++) {
        unsigned features = each->ops && each->ops->rma_features ? each->ops->rma_features() : 0;
        if (features) {
            *ops = each->ops;
            *name = each->candidate->component->name;
            return features;
        }
    }
    return 0;
}
