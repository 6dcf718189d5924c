/* What the files of btl/ofi share. A link's state is an ofi_endpoint. */
#ifndef BTL_OFI_H
#define BTL_OFI_H

#include <common/ofi/ofi.h>

extern ofi_transport ofi;

#endif
