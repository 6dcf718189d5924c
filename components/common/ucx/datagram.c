/* Sends datagrams as active messages. */
#include "ucx.h"

#include <stdlib.h>
#include <weft/util.h>

enum { MAX_IN_FLIGHT = 16 }; /* packets to one peer */

typedef struct ucx_packet {
    SLIST_ENTRY(ucx_packet) link;
    net_endpoint *to;
    net_datagram head;
} ucx_packet;

int weft_ucx_explain(const net_endpoint *endpoint, ucs_status_t status)
{
    return weft_error(WEFT_ERR_PROC_ABORTED, "UCX has lost its connection to %s: %s",
                      weft_proc_label(net_proc(endpoint)), weft_ucx.ucs_status_string(status));
}

void weft_ucx_fail(net_endpoint *endpoint, ucs_status_t status)
{
    (void)weft_ucx_explain(endpoint, status);
    weft_endpoint_fail(endpoint);
}

static void on_sent(void *request, ucs_status_t status, void *packet)
{
    ucx_packet *sent = packet;
    net_endpoint *to = sent->to;
    if (request)
        weft_ucx.ucp_request_free(request);
    if (request && !sent->head.notice)
        weft_async_end();
    --*(sent->head.notice ? &to->notices : &to->packets);
    SLIST_INSERT_HEAD(&((ucx_transport *)to->transport)->free_packets, sent, link);
    if (WEFT_UNLIKELY(status != UCS_OK))
        weft_ucx_fail(to, status);
}

static void on_flushed(void *request, ucs_status_t status, void *endpoint)
{
    net_endpoint *to = endpoint;
    weft_ucx.ucp_request_free(request);
    to->notices--;
    if (status != UCS_OK)
        weft_ucx_fail(to, status);
}

/* A send completes once the adapter has the data, but an exit destroys the queue pair with whatever
   it has still to transmit. So a notice that lets us exit is in flight until it is flushed. */
static void flush(ucx_endpoint *to)
{
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = on_flushed,
                                 .user_data = to};
    void *request = weft_ucx.ucp_ep_flush_nbx(to->handle, &param);
    to->net.notices += UCS_PTR_IS_PTR(request);
}

int weft_ucx_send(net_endpoint *to, net_notice notice, const weft_btl_header *header,
                  weft_cursor *payload)
{
    ucx_transport *self = (ucx_transport *)to->transport;
    /* Behind a notice that waits for the connection, a packet would wait for our next MPI call. */
    if (!notice && (to->notices > 0 || to->packets >= MAX_IN_FLIGHT))
        return WEFT_AGAIN;
    ucx_packet *made = SLIST_FIRST(&self->free_packets);
    if (made)
        SLIST_REMOVE_HEAD(&self->free_packets, link);
    else if (!(made = malloc(sizeof *made + (size_t)self->packet_size)))
        return weft_out_of_memory();
    weft_datagram_fill(&made->head, to, notice, header, payload,
                       weft_min(weft_cursor_left(payload), self->packet_size));
    made->to = to;
    to->next_to_send++;
    ++*(notice ? &to->notices : &to->packets);
    ucp_request_param_t param;
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_AM_SEND_FLAG_EAGER;
    param.cb.send = on_sent;
    param.user_data = made;
    void *request =
        weft_ucx.ucp_am_send_nbx(((ucx_endpoint *)to)->handle, UCX_DATAGRAM_ID, NULL, 0,
                                 &made->head, sizeof made->head + made->head.bytes, &param);
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), made);
    else if (!notice)
        weft_async_begin(); /* the pml takes it as sent, but UCX has queued it */
    if (WEFT_UNLIKELY(notice >= NET_FINALIZED) && self->uses_verbs && !UCS_PTR_IS_ERR(request))
        flush((ucx_endpoint *)to);
    return WEFT_SUCCESS;
}
