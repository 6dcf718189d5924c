/* Groups and communicators, as far as components see them. */
#ifndef WEFT_COMM_H
#define WEFT_COMM_H

#include <weft/object.h>
#include <weft/process.h>

/* Never changes once made. */
typedef struct weft_group {
    weft_object object;
    int size;
    int rank;         /* ours, or WEFT_UNDEFINED */
    weft_proc *procs; /* NULL where rank r is process first + r * stride */
    weft_proc first;
    int stride;
} weft_group;

static inline weft_proc weft_group_proc(const weft_group *group, int rank)
{
    return group->procs ? group->procs[rank] : group->first + rank * group->stride;
}

/* Traffic in one lane of a communicator never matches a receive in another. */
typedef enum weft_lane {
    WEFT_LANE_USER,
    WEFT_LANE_COLLECTIVE,
    WEFT_LANE_PAIRING, /* of partitioned requests */
    WEFT_LANE_PARTITIONS,
    WEFT_LANE_SETUP,     /* constructors in which not every rank takes part */
    WEFT_LANE_DIAGNOSIS, /* of the parameters check and profile */
    WEFT_LANE_FINALIZE,
    WEFT_LANE_SERVER, /* here a receive from any source does not fail when a peer is lost */
    WEFT_LANES,
} weft_lane;

typedef struct weft_comm {
    weft_object object;
    int rank, size;          /* in `group` */
    int peer_count;          /* the size of `peers` */
    uint32_t context;        /* the id that messages to us carry */
    weft_group *group;       /* the local group */
    weft_group *peers;       /* whom ranks in messages name: the remote group, or else `group` */
    uint32_t *peer_contexts; /* each peer's own id; NULL where all agreed on ours */
    struct weft_comm *local; /* only in an intercommunicator: one over its local group */
    struct weft_coll_state *coll;   /* the core's, like the next */
    struct weft_topology *topology; /* NULL if it has none */
    bool is_private;                /* it belongs to a window or a file */
} weft_comm;

static inline uint32_t weft_comm_peer_context(const weft_comm *comm, int peer)
{
    return comm->peer_contexts ? comm->peer_contexts[peer] : comm->context;
}

#endif
