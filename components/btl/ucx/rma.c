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
    LIST_ENTRY(remote) link;
} remote;

typedef struct registration {
    ucp_mem_h memory;
    LIST_ENTRY(registration) link;
} registration;

/* A program may end with a window open, and UCX prints warnings about whatever is left. */
static LIST_HEAD(, remote) remotes;
static LIST_HEAD(, registration) registrations;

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
    registration *made = *region = malloc(sizeof *made);
    if (!made)
        return weft_out_of_memory();
    int result = register_for(UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE |
                                  UCP_MEM_MAP_PROT_REMOTE_READ | UCP_MEM_MAP_PROT_REMOTE_WRITE,
                              memory, bytes, &made->memory);
    if (result != WEFT_SUCCESS) {
        free(made);
        return result;
    }
    LIST_INSERT_HEAD(&registrations, made, link);
    result = rma_pack_key(made->memory, memory, key);
    if (result != WEFT_SUCCESS)
        rma_deregister(made);
    return result;
}

void rma_deregister(void *region)
{
    registration *self = region;
    LIST_REMOVE(self, link);
    weft_ucx.ucp_mem_unmap(transport.context, self->memory);
    free(self);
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
    if (status == UCS_OK) {
        LIST_INSERT_HEAD(&remotes, made, link);
        return WEFT_SUCCESS;
    }
    free(made);
    return weft_decline("UCX cannot use the key of %s: %s", weft_proc_label(peer),
                        weft_ucx.ucs_status_string(status));
}

void rma_release_key(void *unpacked)
{
    remote *self = unpacked;
    LIST_REMOVE(self, link);
    weft_ucx.ucp_rkey_destroy(self->key);
    free(self);
}

void rma_close(void)
{
    for (remote *each = LIST_FIRST(&remotes), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        rma_release_key(each);
    }
    for (registration *each = LIST_FIRST(&registrations), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        rma_deregister(each);
    }
}

/* scratch[0] holds the registration of a put's buffer, or 0. */
static void on_done(void *request, ucs_status_t status, void *subject)
{
    weft_btl_rma *rma = subject;
    const remote *target = rma->remote;
    if (request)
        weft_ucx.ucp_request_free(request);
    if (rma->scratch[0])
        weft_ucx.ucp_mem_unmap(transport.context, (ucp_mem_h)(uintptr_t)rma->scratch[0]);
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
