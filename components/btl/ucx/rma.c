/* The one-sided operations over UCX. */
#include "rma.h"

#include <stdlib.h>

#include "ucx.h"

/* UCX copies a put of this size into its own buffers, and so registers nothing for it. */
enum { MAX_COPIED_PUT = 128 };

typedef struct remote {
    ucx_endpoint *peer;
    uint64_t address;
    ucp_rkey_h key;
} remote;

/* UCX emulates with active messages whatever its transports lack. */
unsigned rma_features(void)
{
    return WEFT_BTL_RMA | WEFT_BTL_RMA_ATOMICS | (transport.uses_verbs ? WEFT_BTL_RMA_HARDWARE : 0);
}

static int register_for(unsigned protection, void *memory, size_t bytes, ucp_mem_h *region)
{
    ucs_status_t status = weft_ucx_register(&transport, memory, bytes, protection, region);
    if (status != UCS_OK)
        return weft_decline("UCX cannot register %zu bytes: %s", bytes,
                            weft_ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

int rma_pack_key(void *region, const void *memory, weft_btl_ticket *key)
{
    void *packed;
    size_t bytes;
    ucs_status_t status = weft_ucx.ucp_rkey_pack(transport.context, region, &packed, &bytes);
    if (status != UCS_OK)
        return weft_decline("UCX cannot pack a key: %s", weft_ucx.ucs_status_string(status));
    key->words[0] = (uintptr_t)memory;
    key->bytes = sizeof key->words[0] + bytes;
    bool fits = key->bytes <= sizeof key->words;
    if (fits)
        memcpy(&key->words[1], packed, bytes);
    weft_ucx.ucp_rkey_buffer_release(packed);
    return fits ? WEFT_SUCCESS : weft_decline("UCX's key is too long, at %zu bytes", bytes);
}

int rma_register(void *memory, size_t bytes, void **region, weft_btl_ticket *key)
{
    ucp_mem_h made;
    WEFT_TRY(register_for(UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE |
                              UCP_MEM_MAP_PROT_REMOTE_READ | UCP_MEM_MAP_PROT_REMOTE_WRITE,
                          memory, bytes, &made));
    int result = rma_pack_key(made, memory, key);
    if (result == WEFT_SUCCESS)
        *region = made;
    else
        rma_deregister(made);
    return result;
}

void rma_deregister(void *region)
{
    weft_ucx.ucp_mem_unmap(transport.context, region);
}

int rma_unpack_key(weft_proc peer, const weft_btl_ticket *key, void **unpacked)
{
    net_endpoint *endpoint = net_endpoint_of(&transport.net, weft_peer_find(peer));
    WEFT_TRY(weft_endpoint_connect(endpoint));
    remote *made = *unpacked = malloc(sizeof *made);
    if (!made)
        return weft_out_of_memory();
    *made = (remote){.peer = (ucx_endpoint *)endpoint, .address = key->words[0]};
    ucs_status_t status =
        weft_ucx.ucp_ep_rkey_unpack(made->peer->handle, &key->words[1], &made->key);
    if (status == UCS_OK)
        return WEFT_SUCCESS;
    free(made);
    return weft_decline("UCX cannot use the key of %s: %s", weft_proc_label(peer),
                        weft_ucx.ucs_status_string(status));
}

void rma_release_key(void *unpacked)
{
    weft_ucx.ucp_rkey_destroy(((remote *)unpacked)->key);
    free(unpacked);
}

/* scratch[0] holds the registration of a put's buffer, or 0. */
static void on_done(void *request, ucs_status_t status, void *subject)
{
    weft_btl_rma *rma = subject;
    const remote *target = rma->remote;
    if (request)
        weft_ucx.ucp_request_free(request);
    if (rma->scratch[0])
        rma_deregister((void *)(uintptr_t)rma->scratch[0]);
    rma->done(rma, status == UCS_OK ? WEFT_SUCCESS : weft_ucx_explain(&target->peer->net, status));
}

static ucp_request_param_t prepare(weft_btl_rma *rma)
{
    rma->scratch[0] = 0;
    return (ucp_request_param_t){.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = on_done,
                                 .user_data = rma};
}

static int started(weft_btl_rma *rma, void *request)
{
    if (!UCS_PTR_IS_PTR(request))
        on_done(NULL, UCS_PTR_STATUS(request), rma);
    return WEFT_SUCCESS;
}

/* Over verbs UCX cannot register read-only memory. Inside a put, it would print errors and fail. */
int rma_put(weft_btl_rma *rma)
{
    const remote *to = rma->remote;
    ucp_request_param_t param = prepare(rma);
    if (transport.uses_verbs && rma->bytes > MAX_COPIED_PUT) {
        WEFT_TRY(register_for(UCP_MEM_MAP_PROT_LOCAL_READ, rma->buffer, rma->bytes, &param.memh));
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        rma->scratch[0] = (uintptr_t)param.memh;
    }
    return started(rma, weft_ucx.ucp_put_nbx(to->peer->handle, rma->buffer, rma->bytes,
                                             to->address + (uint64_t)rma->offset, to->key, &param));
}

int rma_get(weft_btl_rma *rma)
{
    const remote *from = rma->remote;
    ucp_request_param_t param = prepare(rma);
    return started(rma,
                   weft_ucx.ucp_get_nbx(from->peer->handle, rma->buffer, rma->bytes,
                                        from->address + (uint64_t)rma->offset, from->key, &param));
}

/* In a compare-and-swap, the reply buffer carries the new value in and the old one out. */
int rma_atomic(weft_btl_rma *rma)
{
    const remote *at = rma->remote;
    ucp_request_param_t param = prepare(rma);
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    param.datatype = ucp_dt_make_contig(sizeof rma->operand);
    param.reply_buffer = memcpy(rma->buffer, &rma->operand, sizeof rma->operand);
    return started(
        rma, weft_ucx.ucp_atomic_op_nbx(at->peer->handle,
                                        rma->compares ? UCP_ATOMIC_OP_CSWAP : UCP_ATOMIC_OP_ADD,
                                        rma->compares ? &rma->expected : &rma->operand, 1,
                                        at->address + (uint64_t)rma->offset, at->key, &param));
}

int rma_flush(weft_btl_rma *rma)
{
    ucp_request_param_t param = prepare(rma);
    return started(rma, weft_ucx.ucp_ep_flush_nbx(((remote *)rma->remote)->peer->handle, &param));
}
