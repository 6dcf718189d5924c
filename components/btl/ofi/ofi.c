/* The transport over libfabric: packets are datagrams, and the receiver reads bulk data by RMA. */
#include "ofi.h"

#include <common/net/hardware.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <weft/util.h>

#include "rma.h"

typedef struct bulk_read {
    ofi_operation operation;
    ofi_endpoint *from;
    weft_btl_bulk *bulk;
    struct fid_mr *region; /* NULL unless the provider demands FI_MR_LOCAL */
    uint64_t address, key;
} bulk_read;

static const uint64_t capabilities[] = {FI_MSG | FI_RMA | FI_READ | FI_REMOTE_READ | FI_WRITE |
                                            FI_REMOTE_WRITE | FI_SEND | FI_RECV,
                                        FI_MSG, 0};

ofi_transport ofi = {.component = &weft_this_component,
                     .capabilities = capabilities,
                     .extra_capabilities = rma_extra_capabilities,
                     .can_register_buffers = true};

static int64_t eager_limit;

static bool poll_ofi(void)
{
    return weft_ofi_poll(&ofi);
}

static int arm(void)
{
    return weft_ofi_arm(&ofi);
}

static int open_ofi(const weft_btl_user *user)
{
    ofi.needs_hardware = !weft_component_requested(&weft_this_component);
    if (ofi.needs_hardware)
        WEFT_TRY(weft_rdma_hardware_check(FABRIC_RDMA));
    ofi.net.deliver = user->deliver;
    ofi.net.poll = poll_ofi;
    WEFT_TRY(weft_ofi_open(&ofi));
    return weft_rdma_hardware_claim();
}

static bool is_flushed(void)
{
    return weft_net_flush(&ofi.net);
}

static void close_ofi(void)
{
    weft_ofi_close(&ofi);
}

static int connect_link(weft_btl_link *link)
{
    return weft_datagram_connect(&ofi.net, link,
                                 eager_limit ? weft_max(eager_limit, WEFT_BTL_WHOLE)
                                             : weft_max(64 << 10, ofi.packet_size));
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    return net_send_packet(link->state, header, payload);
}

/* A ticket is the address and the key; the sender's scratch holds the region. */
static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    (void)link;
    struct fid_mr *region;
    char *start = weft_cursor_address(&bulk->data);
    size_t bytes = (size_t)weft_cursor_left(&bulk->data);
    if (!(ofi.granted & FI_RMA) || bulk->data.type || bytes > ofi.info->ep_attr->max_msg_size ||
        weft_ofi_register(&ofi, start, bytes, FI_REMOTE_READ, &region) != 0)
        return WEFT_DECLINED;
    bulk->scratch[0] = (uintptr_t)region;
    ticket->words[0] = ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0;
    ticket->words[1] = fi_mr_key(region);
    ticket->bytes = 2 * sizeof ticket->words[0];
    return WEFT_SUCCESS;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)link;
    ofi.net.reads_served -= ofi.net.reads_served > 0;
    fi_close(&((struct fid_mr *)(uintptr_t)bulk->scratch[0])->fid);
}

static ssize_t post_read(ofi_operation *operation)
{
    bulk_read *self = (bulk_read *)operation;
    const weft_cursor *data = &self->bulk->data;
    if (self->from->net.received == NET_CLOSED)
        return -FI_ENOTCONN;
    return fi_read(ofi.endpoint, weft_cursor_address(data), (size_t)weft_cursor_left(data),
                   self->region ? fi_mr_desc(self->region) : NULL, self->from->address,
                   self->address, self->key, self);
}

static void on_read(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    (void)entry;
    bulk_read *self = (bulk_read *)operation;
    weft_btl_bulk *bulk = self->bulk;
    int result = error ? weft_ofi_explain(self->from, error) : WEFT_SUCCESS;
    if (self->region)
        fi_close(&self->region->fid);
    free(self);
    ofi.transfers--;
    bulk->done(bulk, result);
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    bulk_read *self = ofi.granted & FI_RMA && !bulk->data.type ? malloc(sizeof *self) : NULL;
    if (!self)
        return WEFT_DECLINED;
    *self = (bulk_read){.operation = {.done = on_read, .post = post_read},
                        .from = link->state,
                        .bulk = bulk,
                        .address = ticket->words[0],
                        .key = ticket->words[1]};
    if (ofi.info->domain_attr->mr_mode & FI_MR_LOCAL &&
        weft_ofi_register(&ofi, weft_cursor_address(&bulk->data),
                          (size_t)weft_cursor_left(&bulk->data), FI_READ, &self->region) != 0) {
        free(self);
        return WEFT_DECLINED;
    }
    /* Without a wait object, nothing else would tell the sender to keep polling. */
    if (ofi.wait_descriptor < 0 && self->from->net.received != NET_CLOSED)
        (void)ofi.net.ops->send(link->state, NET_READING, &(weft_btl_header){0}, &(weft_cursor){0});
    ofi.transfers++;
    weft_ofi_post(&ofi, &self->operation);
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"cq_format", WEFT_PARAM_CHOICE, "smallest", &ofi.format, "The format of completion entries",
     .choices = "smallest,context,msg,data,tagged"},
    {"domain", WEFT_PARAM_STRING, "", &ofi.domain_name,
     .help = "The device or interface to use, as fi_info names it; FI_PROVIDER picks the provider"},
    {"eager_limit", WEFT_PARAM_SIZE, "0", &eager_limit,
     .help = "Longer messages wait for their receive, which reads them by RMA; 0 is 64k, or the "
             "packet size if that is more"},
    {"packet_size", WEFT_PARAM_SIZE, "0", &ofi.packet_size,
     "The most payload in one datagram, from 512; 0 suits it to the provider", .most = 1 << 20},
    {0}};

static const weft_btl_ops ops = {.open = open_ofi,
                                 .close = close_ofi,
                                 .connect = connect_link,
                                 .send = send_packet,
                                 .poll = poll_ofi,
                                 .arm = arm,
                                 .flushed = is_flushed,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw,
                                 .rma_features = rma_features,
                                 .register_memory = rma_register,
                                 .deregister_memory = rma_deregister,
                                 .unpack_key = rma_unpack_key,
                                 .release_key = free,
                                 .put = rma_put,
                                 .get = rma_get,
                                 .atomic = rma_atomic};

WEFT_COMPONENT(btl, ofi, .summary = "libfabric's reliable datagrams and RMA", .priority = 20,
               .params = params, .ops = &ops);
