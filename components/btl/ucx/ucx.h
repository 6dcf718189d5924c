/* What the files of btl/ucx share. A link's state is a ucx_endpoint. */
#ifndef BTL_UCX_H
#define BTL_UCX_H

#include <common/ucx/ucx.h>

extern ucx_transport transport;

#endif
