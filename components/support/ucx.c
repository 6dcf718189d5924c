/* What btl/ucx and pml/ucx share: the library, one worker, and an endpoint for each peer. */
#include "ucx.h"

#include "hardware.h"

struct ucx_library ucx;
ucp_context_h ucx_context;
ucp_worker_h ucx_worker;

static int wake_up_descriptor;
static envelope notices[GOODBYE + 1];

#define UCX_TRY(function, ...)                                                                     \
    do {                                                                                           \
        ucs_status_t status_ = ucx.function(__VA_ARGS__);                                          \
        if (status_ != UCS_OK)                                                                     \
            return weft_decline(#function " fails: %s", ucx.ucs_status_string(status_));           \
    } while (0)

int ucx_explain(weft_proc peer, ucs_status_t status)
{
    return weft_error(WEFT_ERR_PROC_ABORTED, "UCX has lost its connection to %s: %s",
                      weft_proc_label(peer), ucx.ucs_status_string(status));
}

static void fail(contact *peer, ucs_status_t status)
{
    (void)ucx_explain(peer->proc, status);
    contact_fail(peer);
}

static void on_failure(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    fail(peer, status);
}

static int reach(contact *peer)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = weft_card_address(peer->proc, "ucx", NULL),
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, peer}};
    if (!params.address)
        return weft_decline("%s does not use UCX", weft_proc_label(peer->proc));
    /* Within a node, asking for errors would rule out shared memory. */
    const char *host = weft_card_address(peer->proc, "ucx host", NULL);
    if (weft_proc_node(peer->proc) >= 0 ? weft_proc_local_rank(peer->proc) < 0
                                        : !host || strcmp(host, weft_our_job->host) != 0)
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    ucs_status_t status = ucx.ucp_ep_create(ucx_worker, &params, &((ucx_peer *)peer)->endpoint);
    if (status != UCS_OK)
        return weft_decline("UCX cannot reach %s: %s", weft_proc_label(peer->proc),
                            ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

static void on_told(void *request, ucs_status_t status, void *subject)
{
    contact *peer = subject;
    peer->notices--;
    ucx.ucp_request_free(request);
    if (status != UCS_OK)
        fail(peer, status);
}

static int tell(contact *peer, notice what)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_told,
                                 .user_data = peer};
    notices[what] = (envelope){.from = weft_proc_identify(weft_our_job->rank), .notice = what};
    void *request = ucx.ucp_am_send_nbx(((ucx_peer *)peer)->endpoint, UCX_ENVELOPES, NULL, 0,
                                        &notices[what], sizeof(envelope), &param);
    if (UCS_PTR_IS_ERR(request))
        fail(peer, UCS_PTR_STATUS(request));
    else
        peer->notices += request != NULL;
    return WEFT_SUCCESS;
}

static ucs_status_t on_envelope(void *unused, const void *header, size_t header_bytes, void *data,
                                size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)unused, (void)header, (void)header_bytes;
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        envelope_open(data, bytes);
    return UCS_OK;
}

static int start_context(uint64_t features, uint64_t tag_sender_mask)
{
    static const char *const names[] = {UCX_FUNCTIONS(LIBRARY_NAME) NULL};
    bool has_rdma = rdma_hardware_find() != NO_RDMA;
    /* UCX patches munmap for its cache of registrations, which only RDMA hardware needs. */
    if (!has_rdma)
        setenv("UCX_MEM_EVENTS", "no", false);
    WEFT_TRY(library_load("libucp.so.0", names, &ucx));
    ucp_config_t *config;
    UCX_TRY(ucp_config_read, NULL, NULL, &config);
    if (weft_our_job->node_count == 1 && !has_rdma && !getenv("UCX_NET_DEVICES"))
        ucx.ucp_config_modify(config, "NET_DEVICES", "lo");
    ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_TAG_SENDER_MASK |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
        .features = features | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
        .tag_sender_mask = tag_sender_mask,
        .estimated_num_eps = (size_t)weft_our_job->size,
        .estimated_num_ppn = (size_t)weft_our_job->local_size};
    ucs_status_t status =
        ucx.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &ucx_context);
    ucx.ucp_config_release(config);
    if (status != UCS_OK)
        return weft_decline("ucp_init fails: %s", ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

static int start_worker(void)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB,
                                      .id = UCX_ENVELOPES,
                                      .flags = UCP_AM_FLAG_WHOLE_MSG,
                                      .cb = on_envelope};
    ucp_address_t *address;
    size_t bytes;
    UCX_TRY(ucp_worker_create, ucx_context, &params, &ucx_worker);
    UCX_TRY(ucp_worker_set_am_recv_handler, ucx_worker, &handler);
    UCX_TRY(ucp_worker_get_efd, ucx_worker, &wake_up_descriptor);
    UCX_TRY(ucp_worker_get_address, ucx_worker, &address, &bytes);
    int result = weft_card_add("ucx", address, bytes);
    ucx.ucp_worker_release_address(ucx_worker, address);
    WEFT_TRY(result);
    return weft_card_add("ucx host", weft_our_job->host, strlen(weft_our_job->host) + 1);
}

int ucx_open(uint64_t features, uint64_t tag_sender_mask, void (*lost)(weft_proc peer))
{
    static contact_ops ops = {sizeof(ucx_peer), reach, tell, .poll = ucx_poll};
    ops.lost = lost;
    contacts_start(&ops);
    signal_actions saved;
    signal_actions_save(&saved);
    int result = start_context(features, tag_sender_mask);
    if (result == WEFT_SUCCESS)
        result = start_worker();
    signal_actions_restore(&saved);
    return result;
}

void ucx_close(void)
{
    contacts_close();
    ucx.ucp_worker_destroy(ucx_worker);
    ucx.ucp_cleanup(ucx_context);
}

bool ucx_poll(void)
{
    bool worked = ucx.ucp_worker_progress(ucx_worker) != 0;
    if (WEFT_UNLIKELY(contacts_need_attention | envelopes_are_stalled))
        worked |= envelopes_attend();
    return worked;
}

int ucx_arm(void)
{
    ucs_status_t status = ucx.ucp_worker_arm(ucx_worker);
    if (status == UCS_ERR_BUSY)
        return WEFT_ARM_BUSY;
    bool is_blind = status != UCS_OK || contacts_need_attention || envelopes_are_stalled;
    return is_blind ? WEFT_ARM_POLL_ME : wake_up_descriptor;
}
