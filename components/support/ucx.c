/* What btl/ucx and pml/ucx share: the library, one worker, and an endpoint for each peer. */
#include "ucx.h"

#include "hardware.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <weft/descriptor.h>

struct ucx_library ucx;
ucp_context_h ucx_context;
ucp_worker_h ucx_worker;

static int wake_up_descriptor;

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
    (void)ucx_explain(contact_proc(peer), status);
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
                              .address = weft_card_address(contact_proc(peer), "ucx", NULL),
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, peer}};
    if (!params.address)
        return weft_decline("%s does not use UCX", weft_proc_label(contact_proc(peer)));
    /* Within a node, asking for errors would rule out shared memory. */
    const char *host = weft_card_address(contact_proc(peer), "ucx host", NULL);
    if (weft_proc_node(contact_proc(peer)) >= 0 ? weft_proc_local_rank(contact_proc(peer)) < 0
                                                : !host || strcmp(host, weft_our_job->host) != 0)
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    ucs_status_t status = ucx.ucp_ep_create(ucx_worker, &params, &((ucx_peer *)peer)->endpoint);
    if (status != UCS_OK)
        return weft_decline("UCX cannot reach %s: %s", weft_proc_label(contact_proc(peer)),
                            ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

/* What an active message of ours needs until it has been sent. */
typedef struct outgoing {
    contact *to;
    char message[];
} outgoing;

static void on_sent(void *request, ucs_status_t status, void *subject)
{
    outgoing *sent = subject;
    sent->to->notices--;
    if (request)
        ucx.ucp_request_free(request);
    if (status != UCS_OK)
        fail(sent->to, status);
    free(sent);
}

int ucx_send(ucx_peer *to, unsigned id, const void *message, size_t bytes)
{
    outgoing *copy = malloc(sizeof *copy + bytes);
    if (!copy)
        return weft_out_of_memory();
    copy->to = &to->base.contact;
    copy->to->notices++;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_sent,
                                 .user_data = copy};
    void *request = ucx.ucp_am_send_nbx(to->endpoint, id, NULL, 0,
                                        memcpy(copy->message, message, bytes), bytes, &param);
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), copy);
    return WEFT_SUCCESS;
}

static int tell(contact *peer, notice what)
{
    ucx_peer *to = (ucx_peer *)peer;
    envelope head = {weft_proc_identify(weft_our_job->rank), to->base.sent, .notice = what};
    WEFT_TRY(ucx_send(to, UCX_ENVELOPES, &head, sizeof head));
    to->base.sent++;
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

int ucx_listen(unsigned id, ucp_am_recv_callback_t callback)
{
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB,
                                      .id = id,
                                      .flags = UCP_AM_FLAG_WHOLE_MSG,
                                      .cb = callback};
    UCX_TRY(ucp_worker_set_am_recv_handler, ucx_worker, &handler);
    return WEFT_SUCCESS;
}

static int start_worker(void)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_address_t *address;
    size_t bytes;
    UCX_TRY(ucp_worker_create, ucx_context, &params, &ucx_worker);
    WEFT_TRY(ucx_listen(UCX_ENVELOPES, on_envelope));
    UCX_TRY(ucp_worker_get_efd, ucx_worker, &wake_up_descriptor);
    UCX_TRY(ucp_worker_get_address, ucx_worker, &address, &bytes);
    int result = weft_card_add("ucx", address, bytes);
    ucx.ucp_worker_release_address(ucx_worker, address);
    WEFT_TRY(result);
    return weft_card_add("ucx host", weft_our_job->host, strlen(weft_our_job->host) + 1);
}

/* UCX calls its own thread "async". Tells whether a thread has that name, and may rename it. */
static bool find_async_thread(bool renames)
{
    glob_t threads = {0};
    bool found = false;
    glob("/proc/self/task/*/comm", GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc && !found; i++) {
        char name[16] = "";
        int file = weft_descriptor(open(threads.gl_pathv[i], O_RDWR | O_CLOEXEC));
        found = read(file, name, sizeof name - 1) > 0 && strcmp(name, "async\n") == 0;
        if (found && renames)
            (void)!write(file, WEFT_THREAD_NAME, strlen(WEFT_THREAD_NAME));
        close(file);
    }
    globfree(&threads);
    return found;
}

int ucx_open(uint64_t features, uint64_t tag_sender_mask)
{
    static const contact_ops ops = {sizeof(ucx_peer), reach, tell, ucx_poll};
    bool name_was_taken = find_async_thread(false);
    signal_actions saved;
    signal_actions_save(&saved);
    int result = start_context(features, tag_sender_mask);
    if (result == WEFT_SUCCESS)
        result = start_worker();
    signal_actions_restore(&saved);
    find_async_thread(!name_was_taken);
    if (result == WEFT_SUCCESS)
        contacts_start(&ops);
    return result;
}

void ucx_close(void)
{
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
