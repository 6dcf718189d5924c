/* Datagrams over untagged messages. They land in posted buffers that are never too short, since
   providers differ on truncation. */
#include "private.h"

#include <stdalign.h>
#include <stdlib.h>

enum {
    MAX_IN_FLIGHT = 32,          /* packets to one peer */
    MAX_PACKED_BYTES = 64 << 10, /* of data with gaps, so that packing overlaps with unpacking */
    SLAB_BYTES = 64 << 10,
    /* Beyond this, only a peer with no packet in flight gets a new send buffer. */
    MAX_BUFFER_BYTES = 16 << 20,
};

static const int64_t REGISTRATION_RETRY_NS = 100 * WEFT_MILLISECOND;

typedef struct buffer {
    ofi_operation operation;
    ofi_transport *transport;
    ofi_endpoint *to;
    void *descriptor;
    int size_class;
    bool is_async;
    net_datagram head; /* its payload follows */
} buffer;

static int64_t capacity_of(const ofi_transport *self, int size_class)
{
    static const int64_t capacities[OFI_SIZE_CLASSES] = {WEFT_BTL_WHOLE, 4 << 10, 16 << 10,
                                                         64 << 10, INT64_MAX};
    return weft_min(capacities[size_class], self->packet_size);
}

static size_t buffer_bytes(const ofi_transport *self, int size_class)
{
    return (sizeof(buffer) + (size_t)capacity_of(self, size_class) + alignof(buffer) - 1) &
           -alignof(buffer);
}

/* Buffers under one registration. They last until exit, as the domain does. */
struct ofi_slab {
    SLIST_ENTRY(ofi_slab) link;
    alignas(buffer) char buffers[];
};

/* Adds a slab's buffers to a list. Gives libfabric's error. */
static int add_buffers(ofi_transport *self, int size_class, size_t count, ofi_operation_list *list)
{
    size_t each = buffer_bytes(self, size_class);
    struct ofi_slab *slab = malloc(sizeof *slab + count * each);
    struct fid_mr *region = NULL;
    int error = slab ? 0 : -FI_ENOMEM;
    if (slab && self->info->domain_attr->mr_mode & FI_MR_LOCAL)
        error = weft_ofi_register(self, slab->buffers, count * each, FI_SEND | FI_RECV, &region);
    if (error) {
        free(slab);
        return error;
    }
    SLIST_INSERT_HEAD(&self->slabs, slab, link);
    for (size_t i = 0; i < count; i++) {
        buffer *made = (buffer *)(slab->buffers + i * each);
        *made = (buffer){.transport = self,
                         .descriptor = region ? fi_mr_desc(region) : NULL,
                         .size_class = size_class};
        STAILQ_INSERT_TAIL(list, &made->operation, link);
    }
    return 0;
}

static int add_send_buffers(ofi_transport *self, int size_class)
{
    size_t each = buffer_bytes(self, size_class), count = (SLAB_BYTES + each - 1) / each;
    int error = add_buffers(self, size_class, count, &self->free_buffers[size_class]);
    if (error)
        self->next_registration = weft_now() + REGISTRATION_RETRY_NS;
    else
        self->buffer_bytes += (int64_t)(count * each);
    return error;
}

/* Where no buffer that fits can be had, a shorter one carries part of the payload. NULL if there is
   none: the smallest ones exist from the start, so some are in flight and will come back. */
static buffer *take_buffer(ofi_transport *self, const net_endpoint *to, int64_t bytes)
{
    int size_class = 0;
    while (capacity_of(self, size_class) < bytes)
        size_class++;
    if (WEFT_UNLIKELY(STAILQ_EMPTY(&self->free_buffers[size_class]))) {
        if (self->buffer_bytes >= MAX_BUFFER_BYTES && to->packets > 0)
            return NULL;
        if (weft_now() >= self->next_registration)
            add_send_buffers(self, size_class);
        while (size_class > 0 && STAILQ_EMPTY(&self->free_buffers[size_class]))
            size_class--;
    }
    ofi_operation *first = STAILQ_FIRST(&self->free_buffers[size_class]);
    if (first)
        STAILQ_REMOVE_HEAD(&self->free_buffers[size_class], link);
    return (buffer *)first;
}

static void release_buffer(buffer *self)
{
    STAILQ_INSERT_HEAD(&self->transport->free_buffers[self->size_class], &self->operation, link);
}

static void on_sent(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    (void)entry;
    buffer *sent = (buffer *)operation;
    net_endpoint *to = &sent->to->net;
    --*(sent->head.notice ? &to->notices : &to->packets);
    if (sent->is_async)
        weft_async_end();
    release_buffer(sent);
    if (WEFT_UNLIKELY(error)) {
        (void)weft_ofi_explain(sent->to, error);
        weft_endpoint_fail(to);
    }
}

/* The pml takes a packet as sent, but the provider may have queued a long one, or one of many. */
static bool may_need_polls(const net_endpoint *to, int64_t bytes)
{
    return bytes > 16 << 10 || to->packets >= 8;
}

int send_datagram(net_endpoint *to, net_notice notice, const weft_btl_header *header,
                  weft_cursor *payload)
{
    ofi_transport *self = (ofi_transport *)to->transport;
    ofi_endpoint *peer = (ofi_endpoint *)to;
    if (!notice && to->packets >= MAX_IN_FLIGHT)
        return WEFT_AGAIN;
    int64_t bytes = weft_min(weft_cursor_left(payload), peer->packet_size);
    if (payload->type)
        bytes = weft_min(bytes, MAX_PACKED_BYTES);
    buffer *made = take_buffer(self, to, bytes);
    weft_cursor rest = *payload;
    ssize_t error = -FI_EAGAIN;
    if (made) {
        weft_datagram_fill(&made->head, to, notice, header, &rest,
                           weft_min(bytes, capacity_of(self, made->size_class)));
        made->to = peer;
        made->operation.done = on_sent;
        error = fi_send(self->endpoint, &made->head, sizeof made->head + made->head.bytes,
                        made->descriptor, peer->address, made);
    }
    if (error == -FI_EAGAIN) {
        if (made)
            release_buffer(made);
        self->send_was_refused = true;
        return WEFT_AGAIN;
    }
    *payload = rest;
    ++*(notice ? &to->notices : &to->packets);
    to->next_to_send++;
    if ((made->is_async = !notice && may_need_polls(to, bytes)))
        weft_async_begin();
    if (WEFT_UNLIKELY(error)) {
        weft_set_message("%s", weft_ofi_error_text(error));
        on_sent(&made->operation, NULL, (int)-error);
    }
    return WEFT_SUCCESS;
}

static size_t max_datagram(const ofi_transport *self)
{
    return sizeof(net_datagram) + (size_t)self->packet_size;
}

static ssize_t post_receive(ofi_operation *operation)
{
    buffer *self = (buffer *)operation;
    return fi_recv(self->transport->endpoint, &self->head, max_datagram(self->transport),
                   self->descriptor, FI_ADDR_UNSPEC, self);
}

/* A connection broke in the middle of a datagram. Its sender has died, or sees the failure too. */
static bool is_senders_failure(int error)
{
    return error == FI_ECANCELED || error == FI_ENOTCONN || error == FI_ECONNRESET ||
           error == FI_ECONNABORTED || error == FI_ESHUTDOWN;
}

static void on_received(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    buffer *received = (buffer *)operation;
    ofi_transport *self = received->transport;
    if (WEFT_LIKELY(!error)) {
        weft_datagram_receive(&self->net, &received->head,
                              self->format >= CQ_MSG ? entry->len : max_datagram(self));
    } else if (!entry || !is_senders_failure(error)) {
        /* A packet from an unknown peer is lost, so any call might wait for ever. */
        weft_set_message("libfabric's provider %s has failed to receive: %s",
                         provider_of(self->info),
                         error == FI_ETRUNC ? weft_ofi_error_text(error) : weft_message());
        weft_runtime_abort(1, weft_message());
    }
    weft_ofi_post(self, operation);
}

/* There, a datagram that finds no receive just stays in the socket. */
static bool is_plain_tcp(const struct fi_info *info)
{
    return weft_ofi_provider_is(info, "tcp") && !weft_ofi_provider_is(info, "ofi_rxm");
}

/* Beyond its 16 KiB, the layer rxm would need the sender's progress to finish a packet. Over TCP,
   the round trip of a rendezvous costs more than copying 128 KiB. */
static int64_t default_packet_size(const struct fi_info *info)
{
    size_t datagram = weft_ofi_provider_is(info, "ofi_rxm")
                          ? 16 << 10
                          : (is_plain_tcp(info) ? 128 << 10 : 64 << 10) + sizeof(net_datagram);
    size_t max = info->ep_attr->max_msg_size;
    return (int64_t)((datagram < max ? datagram : max) - sizeof(net_datagram));
}

int open_datagrams(ofi_transport *self)
{
    self->packet_size = self->packet_size ? weft_max(self->packet_size, WEFT_BTL_WHOLE)
                                          : default_packet_size(self->info);
    for (int size_class = 0; size_class < OFI_SIZE_CLASSES; size_class++)
        STAILQ_INIT(&self->free_buffers[size_class]);
    ofi_operation_list receives = STAILQ_HEAD_INITIALIZER(receives);
    /* They are used in turn, so a few stay in the cache where many would not. */
    size_t count = is_plain_tcp(self->info) ? 4 : 64;
    int error = add_buffers(self, OFI_SIZE_CLASSES - 1, count, &receives);
    if (error || (error = add_send_buffers(self, 0)))
        return weft_decline("the provider %s cannot register its buffers: %s (see ulimit -l)",
                            provider_of(self->info), weft_ofi_error_text(error));
    for (ofi_operation *first; (first = STAILQ_FIRST(&receives));) {
        STAILQ_REMOVE_HEAD(&receives, link);
        first->post = post_receive;
        first->done = on_received;
        weft_ofi_post(self, first);
    }
    return WEFT_SUCCESS;
}
