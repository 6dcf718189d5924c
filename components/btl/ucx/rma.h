/* The one-sided operations of btl/ucx, as in weft_btl_ops. */
#ifndef BTL_UCX_RMA_H
#define BTL_UCX_RMA_H

#include <weft/btl.h>

unsigned rma_features(void);
int rma_register(void *memory, size_t bytes, void **region, weft_btl_ticket *key);
void rma_deregister(void *region);
int rma_unpack_key(weft_proc peer, const weft_btl_ticket *key, void **unpacked);
void rma_release_key(void *unpacked);
int rma_put(weft_btl_rma *rma);
int rma_get(weft_btl_rma *rma);
int rma_atomic(weft_btl_rma *rma);
int rma_flush(weft_btl_rma *rma);

/* Releases the keys and the memory that are still in use. */
void rma_close(void);

/* Writes the address and the packed key of registered memory, or declines. */
int rma_pack_key(void *region, const void *memory, weft_btl_ticket *key);

#endif
