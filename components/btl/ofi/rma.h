/* The one-sided operations of btl/ofi, as in weft_btl_ops. */
#ifndef BTL_OFI_RMA_H
#define BTL_OFI_RMA_H

#include <rdma/fabric.h>
#include <weft/btl.h>

/* What to ask of a provider once it is chosen. */
uint64_t rma_extra_capabilities(const struct fi_info *info);

unsigned rma_features(void);
int rma_register(void *memory, size_t bytes, void **region, weft_btl_ticket *key);
void rma_deregister(void *region);
int rma_unpack_key(weft_proc peer, const weft_btl_ticket *key, void **unpacked);
int rma_put(weft_btl_rma *rma);
int rma_get(weft_btl_rma *rma);
int rma_atomic(weft_btl_rma *rma);

#endif
