/* The libfabric objects of this process: one reliable datagram endpoint, and what it needs. */
#ifndef OFI_FABRIC_H
#define OFI_FABRIC_H

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>

/* In the order of btl_ofi_cq_format's choices, and of their entries' sizes. */
typedef enum cq_format { SMALLEST, CONTEXT, MSG, DATA, TAGGED } cq_format;

typedef struct ofi_fabric {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    cq_format format;
    size_t entry_bytes;
    int wait_descriptor; /* or -1 */
    bool has_rma, reaches_other_nodes;
} ofi_fabric;

extern ofi_fabric ofi;

typedef struct ofi_wishes {
    const char *domain; /* or empty */
    int format;         /* a cq_format */
    bool needs_hardware;
} ofi_wishes;

/* Loads libfabric and enables the endpoint, or declines. */
int ofi_open(const ofi_wishes *wishes);
void ofi_close(void);

/* libfabric's text for an error number of either sign. */
const char *ofi_error_text(int64_t error);

/* Gives 0 or libfabric's error. */
int ofi_register(void *memory, size_t bytes, uint64_t access, struct fid_mr **region);

#endif
