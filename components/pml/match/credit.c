/* Flow control. A peer may send EAGER payload only against credit, so that unexpected messages
   never take more than pml_match_budget, however many peers and jobs there are.

   The ranks of our job start with equal small shares. A peer that uses its credit up is granted
   more while the budget allows, so credit goes to the peers that are sending. A sender that runs
   out asks for more, and falls back on rendezvous if that is denied. */
#include <stdlib.h>
#include <weft/util.h>

#include "queues.h"

enum { MAX_INITIAL = 4 << 20, MAX_GROWN_WINDOW = 1 << 20, MIN_WINDOW = 16 << 10 };

/* What we keep for a peer once credit has been asked for or granted. */
struct flow {
    descriptor request, grant;
    int64_t window;   /* the credit that a grant brings it up to */
    int64_t reserved; /* its part of `reserved` below */
    int64_t unsent;   /* credit that the next CREDIT brings */
    credit_answer answer;
};

static int64_t budget, initial;

/* The sum of each peer's credit at its latest grant. It is never less than what may still come. */
static int64_t reserved;

static bool is_of_our_job(const peer *other)
{
    return other->base.link.peer < weft_our_job->size;
}

int credit_open(int64_t bytes)
{
    budget = bytes;
    initial = weft_min(budget / 4 / weft_our_job->size, MAX_INITIAL);
    reserved = initial * weft_our_job->size;
    return weft_card_add("match", &initial, sizeof initial);
}

void credit_add_peer(peer *added)
{
    added->granted = is_of_our_job(added) ? initial : 0;
    added->low_water = added->granted / 2;
}

int credit_connect(peer *to)
{
    weft_proc proc = to->base.link.peer;
    size_t bytes;
    const int64_t *theirs = weft_card_address(proc, "match", &bytes);
    if (!theirs || bytes != sizeof *theirs || *theirs < 0 || *theirs > MAX_INITIAL) {
        weft_set_message("the card of %s is not one of pml/match", weft_proc_label(proc));
        weft_peer_lose(proc);
        return WEFT_ERR_OTHER;
    }
    to->credit += is_of_our_job(to) ? *theirs : 0;
    return WEFT_SUCCESS;
}

static struct flow *flow_of(peer *other)
{
    if (!other->flow && (other->flow = calloc(1, sizeof *other->flow)))
        other->flow->window = other->flow->reserved = is_of_our_job(other) ? initial : 0;
    return other->flow;
}

static int transmit_grant(peer *to, descriptor *grant)
{
    grant->header = header_of(CREDIT, to->flow->unsent, 0, (int)to->flow->answer, 0);
    return send_packet(to, &grant->header, &(weft_cursor){0});
}

static void grant_sent(peer *to, descriptor *grant, int result)
{
    (void)grant, (void)result;
    to->flow->unsent = 0;
    to->flow->answer = UNASKED;
    to->is_granting = false;
}

/* Grants what the peer needs for `wanted` bytes if the budget allows, and then more in advance.
   Credit in advance may lie idle, so all peers together get at most 3/8 of the budget as that. */
static void grant(peer *to, int64_t wanted, bool is_asked)
{
    static const descriptor_ops ops = {transmit_grant, grant_sent};
    struct flow *flow = to->flow;
    reserved += to->granted - flow->reserved;
    int64_t spare = weft_max(budget - unexpected.payload_bytes - reserved, 0);
    int64_t needed = weft_min(weft_max(wanted - to->granted, 0), spare);
    flow->window =
        weft_min(weft_max(2 * flow->window, MIN_WINDOW), weft_max(initial, MAX_GROWN_WINDOW));
    int64_t advance = weft_min(weft_min(flow->window - to->granted, spare) - needed,
                               (budget / 8 * 3 - reserved - needed) / 2);
    int64_t bytes = needed + weft_max(advance, 0);

    reserved += bytes;
    flow->reserved = to->granted += bytes;
    to->low_water = advance >= WEFT_BTL_WHOLE ? to->granted / 2 : 0;
    flow->unsent += bytes;
    if (is_asked)
        flow->answer = to->granted >= wanted ? GRANTED : DENIED;
    if (to->is_granting || (bytes == 0 && !is_asked))
        return;
    to->is_granting = true;
    flow->grant = (descriptor){header_of(CREDIT, 0, 0, 0, 0), &ops, {0}};
    pending_send(to, &flow->grant);
}

void credit_top_up(peer *from)
{
    if (flow_of(from))
        grant(from, 0, false);
}

static void request_sent(peer *to, descriptor *request, int result)
{
    (void)request;
    if (result != WEFT_SUCCESS)
        to->awaits_grant = false;
}

int credit_request(peer *to, int64_t bytes)
{
    static const descriptor_ops ops = {.sent = request_sent};
    if (to->awaits_grant)
        return WEFT_SUCCESS;
    if (!flow_of(to))
        return weft_out_of_memory();
    to->awaits_grant = true;
    to->flow->request = (descriptor){header_of(CREDIT_REQUEST, bytes, 0, 0, 0), &ops, {0}};
    pending_send(to, &to->flow->request);
    return WEFT_SUCCESS;
}

static int take_grant(peer *from, int64_t bytes, credit_answer answer)
{
    bool is_awaited = from->awaits_grant && !from->flow->request.link.tqe_prev;
    if (bytes > INT64_MAX / 2 - from->credit || (answer != UNASKED && !is_awaited))
        return peer_reject(from);
    from->credit += bytes;
    from->awaits_grant &= answer == UNASKED;
    sends_unblock(from, answer == DENIED);
    return WEFT_SUCCESS;
}

int credit_receive(peer *from, const weft_btl_header *header)
{
    if (header_kind(header) == CREDIT)
        return take_grant(from, header_length(header), (credit_answer)header_tag(header));
    if (!flow_of(from))
        return WEFT_AGAIN;
    grant(from, header_length(header), true);
    return WEFT_SUCCESS;
}
