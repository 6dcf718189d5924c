/* What btl/ucx and pml/ucx share: the library, a worker, its endpoints, and datagrams as active
   messages. */
#ifndef COMMON_UCX_H
#define COMMON_UCX_H

#include <common/net/datagram.h>
#include <common/net/library.h>
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

/* clang-format off */
#define UCX_FUNCTIONS(X) \
    X(ucp_config_read) X(ucp_config_modify) X(ucp_config_release) X(ucp_init_version) \
    X(ucp_cleanup) X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_get_address) \
    X(ucp_worker_release_address) X(ucp_worker_get_efd) X(ucp_worker_arm) X(ucp_worker_progress) \
    X(ucp_worker_set_am_recv_handler) X(ucp_ep_create) X(ucp_ep_flush_nbx) X(ucp_am_send_nbx) \
    X(ucp_request_free) X(ucp_request_cancel) X(ucp_mem_map) X(ucp_mem_unmap) X(ucp_rkey_pack) \
    X(ucp_rkey_buffer_release) X(ucp_ep_rkey_unpack) X(ucp_rkey_destroy) X(ucp_get_nbx) \
    X(ucp_put_nbx) X(ucp_atomic_op_nbx) \
    X(ucp_tag_send_nbx) X(ucp_tag_send_sync_nbx) X(ucp_tag_recv_nbx) X(ucp_tag_probe_nb) \
    X(ucp_tag_msg_recv_nbx) X(ucp_dt_create_generic) X(ucs_status_string) X(ucs_log_push_handler)
/* clang-format on */

extern struct ucx_library {
    UCX_FUNCTIONS(LIBRARY_POINTER)
} weft_ucx;

typedef struct ucx_transport {
    net_transport net; /* the component sets `deliver` and `poll`, and the next four */
    const char *card_name;
    uint64_t features; /* besides active messages */
    uint64_t tag_sender_mask;
    int64_t packet_size; /* the most payload in a datagram */

    ucp_context_h context;
    ucp_worker_h worker;
    int wait_descriptor;
    bool uses_verbs; /* it may register memory with a device */
    SLIST_HEAD(, ucx_packet) free_packets;
} ucx_transport;

typedef struct ucx_endpoint {
    net_endpoint net;
    ucp_ep_h handle;
} ucx_endpoint;

/* Loads UCX and starts a worker, or declines. */
int weft_ucx_open(ucx_transport *self);

/* After weft_net_close. */
void weft_ucx_close(ucx_transport *self);

/* As in weft_source. */
static inline bool ucx_poll(ucx_transport *self)
{
    bool worked = weft_ucx.ucp_worker_progress(self->worker) != 0;
    if (WEFT_UNLIKELY(net_has_due(&self->net)))
        worked |= weft_net_serve_due(&self->net);
    return worked;
}

int weft_ucx_arm(ucx_transport *self);

/* Registers memory for the accesses in `protection`. It prints nothing if it fails, as it does for
   read-only memory: over verbs, UCX always asks for write access. */
ucs_status_t weft_ucx_register(ucx_transport *self, const void *address, size_t bytes,
                               unsigned protection, ucp_mem_h *memory);

/* Sets the message for a failure on the way to or from a peer, and gives its error class. */
int weft_ucx_explain(const net_endpoint *endpoint, ucs_status_t status);

/* Between ucx.c and datagram.c. */
enum { UCX_DATAGRAM_ID };
void weft_ucx_fail(net_endpoint *endpoint, ucs_status_t status);
int weft_ucx_send(net_endpoint *to, net_notice notice, const weft_btl_header *header,
                  weft_cursor *payload);

#endif
