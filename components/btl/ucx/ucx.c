/* The transport over UCX: packets are active messages, and the receiver gets bulk data by RMA. */
#include "ucx.h"

#include <common/net/hardware.h>

#include "rma.h"

/* A bulk transfer's scratch. */
typedef struct bulk_state {
    ucp_mem_h memory; /* at the sender */
    ucp_rkey_h key;   /* at the receiver, like the next */
    net_endpoint *from;
} __attribute__((may_alias)) bulk_state;

ucx_transport transport = {.card_name = "ucx", .features = UCP_FEATURE_RMA | UCP_FEATURE_AMO64};

static int64_t eager_limit;

static bool poll_ucx(void)
{
    return ucx_poll(&transport);
}

static int arm(void)
{
    return weft_ucx_arm(&transport);
}

static int open_ucx(const weft_btl_user *user)
{
    if (!weft_component_requested(&weft_this_component))
        WEFT_TRY(weft_rdma_hardware_check(VERBS_RDMA));
    transport.net.deliver = user->deliver;
    transport.net.poll = poll_ucx;
    WEFT_TRY(weft_ucx_open(&transport));
    return weft_rdma_hardware_claim();
}

static bool is_flushed(void)
{
    return weft_net_flush(&transport.net);
}

static void close_ucx(void)
{
    weft_net_close(&transport.net);
    rma_close();
    weft_ucx_close(&transport);
}

static int connect_link(weft_btl_link *link)
{
    return weft_datagram_connect(&transport.net, link, eager_limit);
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    return net_send_packet(link->state, header, payload);
}

static bulk_state *state_of(weft_btl_bulk *bulk)
{
    return (bulk_state *)bulk->scratch;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)link;
    weft_ucx.ucp_mem_unmap(transport.context, state_of(bulk)->memory);
}

static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    ucp_mem_h *memory = &state_of(bulk)->memory;
    if (bulk->data.type ||
        weft_ucx_register(
            &transport, weft_cursor_address(&bulk->data), (size_t)weft_cursor_left(&bulk->data),
            UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ, memory) != UCS_OK)
        return WEFT_DECLINED;
    if (rma_pack_key(*memory, weft_cursor_address(&bulk->data), ticket) == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    withdraw(link, bulk);
    return WEFT_DECLINED;
}

static void on_fetched(void *request, ucs_status_t status, void *subject)
{
    weft_btl_bulk *bulk = subject;
    if (request)
        weft_ucx.ucp_request_free(request);
    weft_ucx.ucp_rkey_destroy(state_of(bulk)->key);
    bulk->done(bulk,
               status == UCS_OK ? WEFT_SUCCESS : weft_ucx_explain(state_of(bulk)->from, status));
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    ucx_endpoint *from = link->state;
    bulk_state *state = state_of(bulk);
    if (bulk->data.type || from->net.received == NET_CLOSED ||
        weft_ucx.ucp_ep_rkey_unpack(from->handle, &ticket->words[1], &state->key) != UCS_OK)
        return WEFT_DECLINED;
    state->from = &from->net;
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = on_fetched,
                                 .user_data = bulk};
    void *request = weft_ucx.ucp_get_nbx(from->handle, weft_cursor_address(&bulk->data),
                                         (size_t)weft_cursor_left(&bulk->data), ticket->words[0],
                                         state->key, &param);
    if (!UCS_PTR_IS_PTR(request))
        on_fetched(NULL, UCS_PTR_STATUS(request), bulk);
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"eager_limit", WEFT_PARAM_SIZE, "32k", &eager_limit,
     "Longer messages wait for their receive, which gets them by RMA", .least = WEFT_BTL_WHOLE},
    {"packet_size", WEFT_PARAM_SIZE, "8000", &transport.packet_size,
     "The most payload in one active message", .least = WEFT_BTL_WHOLE, .most = 1 << 20},
    {0}};

static const weft_btl_ops ops = {.open = open_ucx,
                                 .close = close_ucx,
                                 .connect = connect_link,
                                 .send = send_packet,
                                 .poll = poll_ucx,
                                 .arm = arm,
                                 .flushed = is_flushed,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw,
                                 .rma_features = rma_features,
                                 .register_memory = rma_register,
                                 .deregister_memory = rma_deregister,
                                 .unpack_key = rma_unpack_key,
                                 .release_key = rma_release_key,
                                 .put = rma_put,
                                 .get = rma_get,
                                 .atomic = rma_atomic,
                                 .flush = rma_flush};

WEFT_COMPONENT(btl, ucx, .aliases = "uct", .summary = "UCX's active messages and RMA",
               .priority = 30, .params = params, .ops = &ops);
