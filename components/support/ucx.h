/* What btl/ucx and pml/ucx share: the library, one worker, and an endpoint for each peer. */
#ifndef SUPPORT_UCX_H
#define SUPPORT_UCX_H

#include <support/envelopes.h>
#include <support/library.h>
#include <ucp/api/ucp.h>

/* clang-format off */
#define UCX_FUNCTIONS(X) \
    X(ucp_config_read) X(ucp_config_modify) X(ucp_config_release) X(ucp_init_version) \
    X(ucp_cleanup) X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_get_address) \
    X(ucp_worker_release_address) X(ucp_worker_get_efd) X(ucp_worker_arm) X(ucp_worker_progress) \
    X(ucp_worker_set_am_recv_handler) X(ucp_ep_create) X(ucp_am_send_nbx) X(ucp_request_free) \
    X(ucp_request_cancel) X(ucp_mem_map) X(ucp_mem_unmap) X(ucp_rkey_pack) \
    X(ucp_rkey_buffer_release) X(ucp_ep_rkey_unpack) X(ucp_rkey_destroy) X(ucp_get_nbx) \
    X(ucp_tag_send_nbx) X(ucp_tag_send_sync_nbx) X(ucp_tag_recv_nbx) X(ucp_tag_probe_nb) \
    X(ucp_tag_msg_recv_nbx) X(ucp_dt_create_generic) X(ucs_status_string)
/* clang-format on */

extern struct ucx_library {
    UCX_FUNCTIONS(LIBRARY_POINTER)
} ucx;

extern ucp_context_h ucx_context;
extern ucp_worker_h ucx_worker;

enum { UCX_ENVELOPES, UCX_CONTROL }; /* the ids of our active messages */

typedef struct ucx_peer {
    correspondent base;
    ucp_ep_h endpoint;

    /* For pml/ucx. */
    int blocked_sends;
    bool has_news;           /* a send to it has started or ended since our latest SUMMARY */
    struct control *summary; /* its latest one, or NULL */
} ucx_peer;

/* Starts UCX with these features besides active messages, or declines. */
int ucx_open(uint64_t features, uint64_t tag_sender_mask);

/* After contacts_close. */
void ucx_close(void);

/* Has `callback` called for each whole active message with this id. */
int ucx_listen(unsigned id, ucp_am_recv_callback_t callback);

/* Sends a copy of a short active message. It counts among the peer's notices. */
int ucx_send(ucx_peer *to, unsigned id, const void *message, size_t bytes);

/* As in weft_source. */
bool ucx_poll(void);
int ucx_arm(void);

/* Sets the message for a failure on the way to or from a peer, and gives its error class. */
int ucx_explain(weft_proc peer, ucs_status_t status);

#endif
