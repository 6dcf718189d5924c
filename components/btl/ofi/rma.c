/* The one-sided operations over libfabric. A put ends once it is delivered, so there is no flush.
 */
#include "rma.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>

#include "ofi.h"

typedef struct remote {
    ofi_endpoint *peer;
    uint64_t address, key;
} remote;

/* An operation's scratch. */
typedef struct rma_state {
    ofi_operation operation;
    struct fid_mr *region; /* NULL unless the provider demands FI_MR_LOCAL */
    uint64_t fetched;
} __attribute__((may_alias)) rma_state;

_Static_assert(sizeof(rma_state) <= sizeof((weft_btl_rma *)NULL)->scratch, "it fits the scratch");

/* Asking for atomics puts rxm on top of tcp, net fails them, and rxd crashes on them. The layers
   rxm and rxd would only emulate them with messages. */
uint64_t rma_extra_capabilities(const struct fi_info *info)
{
    bool is_unfit = weft_ofi_provider_is(info, "tcp,net,ofi_rxm,ofi_rxd");
    return ofi.granted & FI_WRITE && !is_unfit ? FI_ATOMIC : 0;
}

unsigned rma_features(void)
{
    if (!(ofi.granted & FI_WRITE))
        return 0;
    bool has_atomics = ofi.granted & FI_ATOMIC &&
                       fi_fetch_atomicvalid(ofi.endpoint, FI_UINT64, FI_SUM, &(size_t){0}) == 0 &&
                       fi_compare_atomicvalid(ofi.endpoint, FI_UINT64, FI_CSWAP, &(size_t){0}) == 0;
    return WEFT_BTL_RMA | (has_atomics ? WEFT_BTL_RMA_ATOMICS : 0) |
           (ofi_is_software(ofi.info) ? 0 : WEFT_BTL_RMA_HARDWARE);
}

static int register_for(uint64_t access, void *memory, size_t bytes, struct fid_mr **region)
{
    int error = weft_ofi_register(&ofi, memory, bytes, access, region);
    return error ? weft_decline("libfabric cannot register %zu bytes: %s", bytes,
                                weft_ofi_error_text(error))
                 : WEFT_SUCCESS;
}

/* A key is the address as the provider wants it, and the provider's key. */
int rma_register(void *memory, size_t bytes, void **region, weft_btl_ticket *key)
{
    struct fid_mr *made;
    WEFT_TRY(register_for(FI_REMOTE_READ | FI_REMOTE_WRITE, memory, bytes, &made));
    key->words[0] = ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)memory : 0;
    key->words[1] = fi_mr_key(made);
    key->bytes = 2 * sizeof key->words[0];
    *region = made;
    return WEFT_SUCCESS;
}

void rma_deregister(void *region)
{
    fi_close(&((struct fid_mr *)region)->fid);
}

int rma_unpack_key(weft_proc peer, const weft_btl_ticket *key, void **unpacked)
{
    net_endpoint *endpoint = net_endpoint_of(&ofi.net, weft_peer_find(peer));
    WEFT_TRY(weft_endpoint_connect(endpoint));
    remote *made = *unpacked = malloc(sizeof *made);
    if (!made)
        return weft_out_of_memory();
    *made = (remote){(ofi_endpoint *)endpoint, key->words[0], key->words[1]};
    return WEFT_SUCCESS;
}

static weft_btl_rma *rma_of(ofi_operation *operation)
{
    return WEFT_CONTAINER(operation, weft_btl_rma, scratch);
}

static void *descriptor_of(const ofi_operation *operation)
{
    struct fid_mr *region = ((const rma_state *)operation)->region;
    return region ? fi_mr_desc(region) : NULL;
}

/* A provider may refuse operations for a dead peer for ever, as it does while its queue is full. */
static bool is_gone(const remote *target)
{
    return target->peer->net.peer->state != WEFT_PEER_ALIVE;
}

static ssize_t post_put(ofi_operation *operation)
{
    const weft_btl_rma *rma = rma_of(operation);
    const remote *to = rma->remote;
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){rma->buffer, rma->bytes},
        .desc = &(void *){descriptor_of(operation)},
        .iov_count = 1,
        .addr = to->peer->address,
        .rma_iov = &(struct fi_rma_iov){to->address + (uint64_t)rma->offset, rma->bytes, to->key},
        .rma_iov_count = 1,
        .context = operation};
    return is_gone(to) ? -FI_ENOTCONN
                       : fi_writemsg(ofi.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static ssize_t post_get(ofi_operation *operation)
{
    const weft_btl_rma *rma = rma_of(operation);
    const remote *from = rma->remote;
    if (is_gone(from))
        return -FI_ENOTCONN;
    return fi_read(ofi.endpoint, rma->buffer, rma->bytes, descriptor_of(operation),
                   from->peer->address, from->address + (uint64_t)rma->offset, from->key,
                   operation);
}

static ssize_t post_atomic(ofi_operation *operation)
{
    weft_btl_rma *rma = rma_of(operation);
    const remote *at = rma->remote;
    void *descriptor = descriptor_of(operation), *fetched = &((rma_state *)operation)->fetched;
    uint64_t address = at->address + (uint64_t)rma->offset;
    if (is_gone(at))
        return -FI_ENOTCONN;
    if (rma->compares)
        return fi_compare_atomic(ofi.endpoint, &rma->operand, 1, descriptor, &rma->expected,
                                 descriptor, fetched, descriptor, at->peer->address, address,
                                 at->key, FI_UINT64, FI_CSWAP, operation);
    return fi_fetch_atomic(ofi.endpoint, &rma->operand, 1, descriptor, fetched, descriptor,
                           at->peer->address, address, at->key, FI_UINT64, FI_SUM, operation);
}

static void on_done(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    (void)entry;
    const rma_state *state = (rma_state *)operation;
    weft_btl_rma *rma = rma_of(operation);
    if (state->region)
        fi_close(&state->region->fid);
    if (operation->post == post_atomic && !error)
        memcpy(rma->buffer, &state->fetched, sizeof state->fetched);
    ofi.transfers--;
    rma->done(rma, error ? weft_ofi_explain(((remote *)rma->remote)->peer, error) : WEFT_SUCCESS);
}

/* The provider caches the registrations of local memory. */
static int start(weft_btl_rma *rma, ssize_t (*post)(ofi_operation *), void *local, size_t bytes,
                 uint64_t access)
{
    rma_state *state = (rma_state *)rma->scratch;
    struct fid_mr *region = NULL;
    if (bytes > ofi.info->ep_attr->max_msg_size)
        return weft_decline("%zu bytes are more than libfabric moves at once", bytes);
    if (ofi.info->domain_attr->mr_mode & FI_MR_LOCAL)
        WEFT_TRY(register_for(access, local, bytes, &region));
    state->region = region;
    state->operation.done = on_done;
    state->operation.post = post;
    ofi.transfers++;
    weft_ofi_post(&ofi, &state->operation);
    return WEFT_SUCCESS;
}

int rma_put(weft_btl_rma *rma)
{
    return start(rma, post_put, rma->buffer, rma->bytes, FI_WRITE);
}

int rma_get(weft_btl_rma *rma)
{
    return start(rma, post_get, rma->buffer, rma->bytes, FI_READ);
}

/* Its operands and its result all lie inside `rma`, so one registration covers them. */
int rma_atomic(weft_btl_rma *rma)
{
    if (start(rma, post_atomic, rma, sizeof *rma, FI_READ | FI_WRITE) != WEFT_SUCCESS)
        return WEFT_ERR_OTHER;
    return WEFT_SUCCESS;
}
