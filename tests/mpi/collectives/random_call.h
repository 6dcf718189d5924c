/* The arguments of any collective, and the call of it in any form and at either width. */
#ifndef TESTS_RANDOM_CALL_H
#define TESTS_RANDOM_CALL_H

#include "forms.h"
#include "reference.h"

enum { MAX_RANKS = 64 };

typedef struct side {
    void *buffer;
    int count;
    MPI_Datatype type;
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    MPI_Count large_counts[MAX_RANKS];
    MPI_Aint large_displacements[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    bool withheld; /* the arrays are passed as NULL */
    uint32_t *memory;
    int words, starts[MAX_RANKS];
} side;

typedef struct call {
    int kind, form, count, root, world_root;
    bool large, in_place;
    uint32_t salt;
    MPI_Op op;
    MPI_Comm comm;
    MPI_Request request;
    side send, receive;
    uint32_t *wanted;
} call;

static bool is_among(const call *what, int first, int last)
{
    return what->kind >= first && what->kind <= last;
}

static bool reduces(const call *what)
{
    return what->kind >= REDUCE;
}

static bool scatters(const call *what)
{
    return is_among(what, SCATTER, SCATTERV);
}

static bool scatters_result(const call *what)
{
    return is_among(what, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER);
}

static bool is_rooted(const call *what)
{
    return is_among(what, BCAST, SCATTERV) || what->kind == REDUCE;
}

static bool sends_blocks(const call *what)
{
    return scatters(what) || scatters_result(what) || is_among(what, ALLTOALL, ALLTOALLW);
}

static bool receives_blocks(const call *what)
{
    return is_among(what, GATHER, ALLTOALLW) && !scatters(what);
}

static bool has_types(const call *what)
{
    return what->kind == ALLTOALLW;
}

static bool varies(const call *what)
{
    return what->kind == GATHERV || what->kind == SCATTERV || what->kind == ALLGATHERV ||
           is_among(what, ALLTOALLV, ALLTOALLW) || what->kind == REDUCE_SCATTER;
}

#define LIST(data, name) ((data)->withheld ? NULL : (data)->name)

#define CALL_ANY(CALL, COUNTS, DISPLACEMENTS)                                                      \
    switch (what->kind) {                                                                          \
    case BCAST:                                                                                    \
        CALL(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, receive->buffer, receive->count,               \
             receive->type, what->root);                                                           \
        break;                                                                                     \
    case GATHER:                                                                                   \
        CALL(MPI_Gather, MPI_Igather, MPI_Gather_init, send->buffer, send->count, send->type,      \
             receive->buffer, receive->count, receive->type, what->root);                          \
        break;                                                                                     \
    case GATHERV:                                                                                  \
        CALL(MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init, send->buffer, send->count, send->type,   \
             receive->buffer, COUNTS(receive), DISPLACEMENTS(receive), receive->type, what->root); \
        break;                                                                                     \
    case SCATTER:                                                                                  \
        CALL(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init, send->buffer, send->count, send->type,   \
             receive->buffer, receive->count, receive->type, what->root);                          \
        break;                                                                                     \
    case SCATTERV:                                                                                 \
        CALL(MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init, send->buffer, COUNTS(send),           \
             DISPLACEMENTS(send), send->type, receive->buffer, receive->count, receive->type,      \
             what->root);                                                                          \
        break;                                                                                     \
    case ALLGATHER:                                                                                \
        CALL(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, send->buffer, send->count,         \
             send->type, receive->buffer, receive->count, receive->type);                          \
        break;                                                                                     \
    case ALLGATHERV:                                                                               \
        CALL(MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init, send->buffer, send->count,      \
             send->type, receive->buffer, COUNTS(receive), DISPLACEMENTS(receive), receive->type); \
        break;                                                                                     \
    case ALLTOALL:                                                                                 \
        CALL(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init, send->buffer, send->count,            \
             send->type, receive->buffer, receive->count, receive->type);                          \
        break;                                                                                     \
    case ALLTOALLV:                                                                                \
        CALL(MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init, send->buffer, COUNTS(send),        \
             DISPLACEMENTS(send), send->type, receive->buffer, COUNTS(receive),                    \
             DISPLACEMENTS(receive), receive->type);                                               \
        break;                                                                                     \
    case ALLTOALLW:                                                                                \
        CALL(MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init, send->buffer, COUNTS(send),        \
             DISPLACEMENTS(send), LIST(send, types), receive->buffer, COUNTS(receive),             \
             DISPLACEMENTS(receive), LIST(receive, types));                                        \
        break;                                                                                     \
    case REDUCE:                                                                                   \
        CALL(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, send->buffer, receive->buffer,              \
             receive->count, receive->type, what->op, what->root);                                 \
        break;                                                                                     \
    case ALLREDUCE:                                                                                \
        CALL(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init, send->buffer, receive->buffer,     \
             receive->count, receive->type, what->op);                                             \
        break;                                                                                     \
    case REDUCE_SCATTER_BLOCK:                                                                     \
        CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init,   \
             send->buffer, receive->buffer, receive->count, receive->type, what->op);              \
        break;                                                                                     \
    case REDUCE_SCATTER:                                                                           \
        CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init, send->buffer,       \
             receive->buffer, COUNTS(send), receive->type, what->op);                              \
        break;                                                                                     \
    case SCAN:                                                                                     \
        CALL(MPI_Scan, MPI_Iscan, MPI_Scan_init, send->buffer, receive->buffer, receive->count,    \
             receive->type, what->op);                                                             \
        break;                                                                                     \
    case EXSCAN:                                                                                   \
        CALL(MPI_Exscan, MPI_Iexscan, MPI_Exscan_init, send->buffer, receive->buffer,              \
             receive->count, receive->type, what->op);                                             \
        break;                                                                                     \
    default:                                                                                       \
        IN_FORM(what->form, &what->request, MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init,           \
                what->comm);                                                                       \
    }

#define SMALL(blocking, nonblocking, persistent, ...)                                              \
    IN_FORM(what->form, &what->request, blocking, nonblocking, persistent, __VA_ARGS__, what->comm)
#define SMALL_COUNTS(data) LIST(data, counts)
#define SMALL_DISPLACEMENTS(data) LIST(data, displacements)

#define LARGE(blocking, nonblocking, persistent, ...)                                              \
    SMALL(blocking##_c, nonblocking##_c, persistent##_c, __VA_ARGS__)
#define LARGE_COUNTS(data) LIST(data, large_counts)
#define LARGE_DISPLACEMENTS(data) LIST(data, large_displacements)

static void begin(call *what)
{
    const side *send = &what->send, *receive = &what->receive;
    what->request = MPI_REQUEST_NULL;
    if (what->large) {
        CALL_ANY(LARGE, LARGE_COUNTS, LARGE_DISPLACEMENTS)
    } else {
        CALL_ANY(SMALL, SMALL_COUNTS, SMALL_DISPLACEMENTS)
    }
}

#endif
