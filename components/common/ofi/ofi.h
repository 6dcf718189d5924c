/* What btl/ofi and pml/ofi share: one reliable datagram endpoint of libfabric, its completion
   queue, and datagrams over it. */
#ifndef COMMON_OFI_H
#define COMMON_OFI_H

#include <common/net/datagram.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

/* In the order of btl_ofi_cq_format's choices, and of their entries' sizes. */
typedef enum cq_format { CQ_SMALLEST, CQ_CONTEXT, CQ_MSG, CQ_DATA, CQ_TAGGED } cq_format;

typedef struct ofi_transport ofi_transport;

/* The start of everything that is given to libfabric as an operation's context. */
typedef struct ofi_operation {
    struct fi_context2 context;
    /* `entry` has only the fields of the queue's format, and is NULL if the operation could not be
       posted. `error` is 0 or a positive error of libfabric. The message is then set, except for
       FI_ECANCELED, FI_ENOMSG and FI_ETRUNC. */
    void (*done)(struct ofi_operation *self, const struct fi_cq_tagged_entry *entry, int error);
    /* For weft_ofi_post: calls libfabric, and gives its result. */
    ssize_t (*post)(struct ofi_operation *self);
    STAILQ_ENTRY(ofi_operation) link;
} ofi_operation;

typedef STAILQ_HEAD(ofi_operation_list, ofi_operation) ofi_operation_list;

enum { OFI_SIZE_CLASSES = 5 };

struct ofi_transport {
    net_transport net; /* the component sets `deliver` and `poll`, and the next group */

    const weft_component *component;
    const uint64_t *capabilities; /* sets to ask for, the best first, ending in 0 */
    const char *domain_name;      /* or empty */
    int format;                   /* a cq_format */
    int64_t packet_size;          /* the most payload in a datagram; 0 suits it to the provider */
    bool needs_hardware;
    bool can_register_buffers;                          /* as FI_MR_LOCAL demands */
    const char *(*refusal)(const struct fi_info *info); /* optional: why a provider is unfit */
    /* Optional: more to ask of the chosen provider, without a say in the choice. */
    uint64_t (*extra_capabilities)(const struct fi_info *info);

    struct fi_info *info;
    uint64_t granted; /* one of `capabilities`, and perhaps the extra ones */
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;

    /* The component counts the reads and other transfers that move only while we poll. */
    int transfers;

    /* The rest is the library's. */
    size_t entry_bytes;
    int wait_descriptor; /* or -1 */
    int polls_to_rearm;
    bool send_was_refused;
    ofi_operation_list unposted;
    SLIST_HEAD(, ofi_slab) slabs;
    ofi_operation_list free_buffers[OFI_SIZE_CLASSES];
    int64_t buffer_bytes, next_registration;
    unsigned idle_polls;
    int64_t next_liveness_check;
};

typedef struct ofi_endpoint {
    net_endpoint net;
    fi_addr_t address;
    int64_t packet_size;
    int monitor; /* a socket, or 0; see liveness.c */
} ofi_endpoint;

/* Loads libfabric, enables the endpoint and puts its address on the card; or declines. */
int weft_ofi_open(ofi_transport *self);
void weft_ofi_close(ofi_transport *self);

/* As in weft_source. */
bool weft_ofi_poll(ofi_transport *self);
int weft_ofi_arm(ofi_transport *self);

/* Only reads the completion queue, and gives the number of entries. */
int weft_ofi_read_completions(ofi_transport *self);

/* Posts an operation, in a later poll if the provider's queue is full now. */
void weft_ofi_post(ofi_transport *self, ofi_operation *operation);

/* Gives 0 or libfabric's error. */
int weft_ofi_register(ofi_transport *self, void *memory, size_t bytes, uint64_t access,
                      struct fid_mr **region);

/* libfabric's text for an error number of either sign. */
const char *weft_ofi_error_text(int64_t error);

/* Sets the message for a failure on the way to or from a peer, from the message that `done` got,
   and gives its error class. */
int weft_ofi_explain(const ofi_endpoint *peer, int error);

/* Whether one of the providers in a name such as "tcp;ofi_rxm" is in a list such as "tcp,net". */
bool weft_ofi_provider_is(const struct fi_info *info, const char *names);

static inline bool ofi_is_software(const struct fi_info *info)
{
    return weft_ofi_provider_is(info, "tcp,net,udp,sockets,shm,sm2");
}

static inline bool ofi_runs_over_tcp(const struct fi_info *info)
{
    return weft_ofi_provider_is(info, "tcp,net,sockets");
}

#endif
