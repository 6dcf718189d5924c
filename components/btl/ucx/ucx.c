/* The transport over UCX: packets are active messages, and the receiver gets bulk data by RMA. */
#include <stdlib.h>
#include <support/hardware.h>
#include <support/ucx.h>

enum { MOST_UNDER_WAY = 16 }; /* packets to one peer */

typedef struct packet {
    struct packet *next_spare;
    contact *to;
    envelope head;
} packet;

/* A bulk's scratch. */
typedef struct transfer {
    ucp_mem_h memory; /* at the sender */
    ucp_rkey_h key;   /* at the receiver, like the next */
    contact *from;
} __attribute__((may_alias)) transfer;

static int64_t eager_limit, packet_size;
static packet *spares;

static int open_ucx(const weft_btl_user *user)
{
    if (!weft_component_requested(&weft_this_component))
        WEFT_TRY(rdma_hardware_check(VERBS_RDMA));
    envelopes_user = user;
    WEFT_TRY(ucx_open(UCP_FEATURE_RMA, 0));
    return rdma_hardware_claim();
}

static void close_ucx(void)
{
    contacts_close();
    ucx_close();
}

static int connect_link(weft_btl_link *link)
{
    if (link->peer == weft_our_job->rank)
        return weft_decline("it does not connect a process to itself");
    link->state = contact_of(weft_peer_find(link->peer));
    link->eager_limit = eager_limit;
    return contact_reach(link->state);
}

static void end_packet(packet *sent, ucs_status_t status)
{
    sent->to->packets--;
    sent->next_spare = spares;
    spares = sent;
    if (status != UCS_OK) {
        (void)ucx_explain(contact_proc(sent->to), status);
        contact_fail(sent->to);
    }
}

static void on_sent(void *request, ucs_status_t status, void *sent)
{
    ucx.ucp_request_free(request);
    end_packet(sent, status);
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    ucx_peer *peer = link->state;
    contact *to = &peer->base.contact;
    int result = contact_prepare(to);
    if (WEFT_UNLIKELY(result == WEFT_DECLINED))
        payload->position = payload->end;
    if (WEFT_UNLIKELY(result))
        return result == WEFT_DECLINED ? WEFT_SUCCESS : result;
    /* Behind a notice that waits for the connection, a packet would wait for our next MPI call. */
    if (to->notices > 0 || to->packets >= MOST_UNDER_WAY)
        return WEFT_AGAIN;
    packet *made = spares;
    if (made)
        spares = made->next_spare;
    else if (!(made = malloc(sizeof *made + (size_t)packet_size)))
        return weft_out_of_memory();
    envelope_fill(&made->head, &peer->base, header, payload, packet_size);
    made->to = to;
    to->packets++;
    peer->base.sent++;
    ucp_request_param_t param;
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_AM_SEND_FLAG_EAGER;
    param.cb.send = on_sent;
    param.user_data = made;
    void *request = ucx.ucp_am_send_nbx(peer->endpoint, UCX_ENVELOPES, NULL, 0, &made->head,
                                        sizeof made->head + made->head.bytes, &param);
    if (!UCS_PTR_IS_PTR(request))
        end_packet(made, UCS_PTR_STATUS(request));
    return WEFT_SUCCESS;
}

static transfer *transfer_of(weft_btl_bulk *bulk)
{
    return (transfer *)bulk->scratch;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)link;
    ucx.ucp_mem_unmap(ucx_context, transfer_of(bulk)->memory);
}

/* A ticket is the address, then the packed key. */
static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_PROT,
        .address = weft_cursor_address(&bulk->data),
        .length = (size_t)weft_cursor_left(&bulk->data),
        .prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ};
    ucp_mem_h *memory = &transfer_of(bulk)->memory;
    if (bulk->data.type || ucx.ucp_mem_map(ucx_context, &params, memory) != UCS_OK)
        return WEFT_DECLINED;
    void *key;
    size_t key_bytes;
    ticket->bytes = 0;
    if (ucx.ucp_rkey_pack(ucx_context, *memory, &key, &key_bytes) == UCS_OK) {
        if (key_bytes <= sizeof ticket->words - sizeof ticket->words[0]) {
            ticket->words[0] = (uintptr_t)params.address;
            memcpy(&ticket->words[1], key, key_bytes);
            ticket->bytes = sizeof ticket->words[0] + key_bytes;
        }
        ucx.ucp_rkey_buffer_release(key);
    }
    if (ticket->bytes > 0)
        return WEFT_SUCCESS;
    withdraw(link, bulk);
    return WEFT_DECLINED;
}

static void end_fetch(weft_btl_bulk *bulk, ucs_status_t status)
{
    contact *from = transfer_of(bulk)->from;
    ucx.ucp_rkey_destroy(transfer_of(bulk)->key);
    bulk->done(bulk, status == UCS_OK ? WEFT_SUCCESS : ucx_explain(contact_proc(from), status));
}

static void on_fetched(void *request, ucs_status_t status, void *bulk)
{
    ucx.ucp_request_free(request);
    end_fetch(bulk, status);
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    ucx_peer *peer = link->state;
    transfer *ours = transfer_of(bulk);
    if (bulk->data.type || peer->base.contact.heard == GOODBYE ||
        ucx.ucp_ep_rkey_unpack(peer->endpoint, &ticket->words[1], &ours->key) != UCS_OK)
        return WEFT_DECLINED;
    ours->from = &peer->base.contact;
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = on_fetched,
                                 .user_data = bulk};
    void *request =
        ucx.ucp_get_nbx(peer->endpoint, weft_cursor_address(&bulk->data),
                        (size_t)weft_cursor_left(&bulk->data), ticket->words[0], ours->key, &param);
    if (!UCS_PTR_IS_PTR(request))
        end_fetch(bulk, UCS_PTR_STATUS(request));
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"eager_limit", WEFT_PARAM_SIZE, "32k", &eager_limit,
     "Longer messages wait for their receive, which gets them by RMA", .least = WEFT_BTL_WHOLE},
    {"packet_size", WEFT_PARAM_SIZE, "8000", &packet_size, "The most payload in one active message",
     .least = WEFT_BTL_WHOLE, .most = 1 << 20},
    {0}};

static const weft_btl_ops ops = {.open = open_ucx,
                                 .close = close_ucx,
                                 .connect = connect_link,
                                 .send = send_packet,
                                 .poll = ucx_poll,
                                 .arm = ucx_arm,
                                 .flushed = contacts_flush,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw};

WEFT_COMPONENT(btl, ucx, .aliases = "uct", .summary = "UCX's active messages and RMA",
               .priority = 30, .params = params, .ops = &ops);
