/* Checks of single arguments. `name` is the argument's, for the message. With NULL in its place a
   check sets no message and makes no call, and may then refuse what is rare but right. */
#ifndef WEFT_BINDINGS_CHECKS_H
#define WEFT_BINDINGS_CHECKS_H

#include <inttypes.h>
#include <limits.h>
#include <weft/collectives.h>

#include "abi.h"
#include "mpi/errors/raise.h"
#include "object/arguments.h"
#include "pml/select.h"
#include "proc/topology.h"

#define INTERNAL __attribute__((visibility("hidden")))
#define COLD __attribute__((cold))

#define OBJECT(pointer) ((weft_object *)(pointer))
#define EMPTY_STATUS                                                                               \
    {                                                                                              \
        .source = WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG                                             \
    }

/* Gives `class` unless the condition holds, after `explanation` has set the message. */
#define REQUIRE(name, condition, class, explanation)                                               \
    (WEFT_LIKELY(condition) ? WEFT_SUCCESS : ((name) ? (explanation) : (void)0, (class)))

void explain_inactive(void) INTERNAL COLD;
void explain_null(const char *name) INTERNAL COLD;
void explain_negative(const char *name, int64_t value) INTERNAL COLD;
void explain_handle(const char *name, weft_kind kind, abi_handle handle) INTERNAL COLD;
void explain_uncommitted(const char *name, const weft_datatype *type) INTERNAL COLD;
void explain_rank(const char *name, int rank, const weft_comm *comm, bool remote) INTERNAL COLD;
void explain_tag(const char *name, int tag) INTERNAL COLD;
void explain_overflow(const char *name, int64_t count, const weft_datatype *type) INTERNAL COLD;

static inline int check_active(bool explain)
{
    return REQUIRE(explain, weft_mpi_is_active, WEFT_ERR_OTHER, explain_inactive());
}

static inline int check_pointer(const char *name, const void *pointer, int class)
{
    return REQUIRE(name, pointer, class, explain_null(name));
}

static inline int check_function(const char *name, weft_any_function *function)
{
    return REQUIRE(name, function, WEFT_ERR_ARG, explain_null(name));
}

static inline int check_array(const char *name, const void *array, int64_t length)
{
    return REQUIRE(name, array || length <= 0, WEFT_ERR_ARG, explain_null(name));
}

static inline int check_sign(const char *name, int64_t value, int class)
{
    return REQUIRE(name, value >= 0, class, explain_negative(name, value));
}

/* `room` counts the final null. */
int check_string(const char *name, const char *string, int room, int class) INTERNAL;

static inline int class_of_kind(weft_kind kind)
{
    static const char classes[] = {
        [WEFT_KIND_COMM] = WEFT_ERR_COMM,
        [WEFT_KIND_DATATYPE] = WEFT_ERR_TYPE,
        [WEFT_KIND_ERRHANDLER] = WEFT_ERR_ERRHANDLER,
        [WEFT_KIND_FILE] = WEFT_ERR_FILE,
        [WEFT_KIND_GROUP] = WEFT_ERR_GROUP,
        [WEFT_KIND_INFO] = WEFT_ERR_INFO,
        [WEFT_KIND_MESSAGE] = WEFT_ERR_REQUEST,
        [WEFT_KIND_OP] = WEFT_ERR_OP,
        [WEFT_KIND_REQUEST] = WEFT_ERR_REQUEST,
        [WEFT_KIND_SESSION] = WEFT_ERR_SESSION,
        [WEFT_KIND_WIN] = WEFT_ERR_WIN,
    };
    return classes[kind];
}

/* `object` is what abi_object made of the handle. */
static inline int check_handle(const char *name, weft_kind kind, const void *object,
                               abi_handle handle)
{
    return REQUIRE(name, object, class_of_kind(kind), explain_handle(name, kind, handle));
}

static inline int check_handle_or_null(const char *name, weft_kind kind, const void *object,
                                       abi_handle handle)
{
    return REQUIRE(name, object || handle == abi_null(kind), class_of_kind(kind),
                   explain_handle(name, kind, handle));
}

/* For the type of a buffer of no items, where the handle has no object. Other MPIs accept
   MPI_DATATYPE_NULL there, and the core sees MPI_BYTE. Gives NULL for any other handle. */
weft_datatype *type_of_no_items(const char *name, abi_handle handle) INTERNAL COLD;

static inline int check_committed(const char *name, const weft_datatype *type)
{
    return REQUIRE(name, type->committed, WEFT_ERR_TYPE, explain_uncommitted(name, type));
}

static inline bool is_below(int value, int limit)
{
    return WEFT_LIKELY((unsigned)value < (unsigned)limit);
}

static inline int check_dest(const char *name, int rank, const weft_comm *comm)
{
    return REQUIRE(name, is_below(rank, comm->peer_count) || rank == WEFT_PROC_NULL, WEFT_ERR_RANK,
                   explain_rank(name, rank, comm, true));
}

static inline int check_source(const char *name, int rank, const weft_comm *comm)
{
    return is_below(rank, comm->peer_count) || rank == WEFT_ANY_SOURCE
               ? WEFT_SUCCESS
               : check_dest(name, rank, comm);
}

static inline int check_member(const char *name, int rank, const weft_comm *comm)
{
    return REQUIRE(name, is_below(rank, comm->size), WEFT_ERR_RANK,
                   explain_rank(name, rank, comm, false));
}

static inline int check_own_root(const char *name, int root, const weft_comm *comm)
{
    return check_member(name, root, comm) ? WEFT_ERR_ROOT : WEFT_SUCCESS;
}

static inline int check_root(const char *name, int root, const weft_comm *comm)
{
    return REQUIRE(name,
                   is_below(root, comm->peer_count) ||
                       (comm->local && (root == WEFT_ROOT || root == WEFT_PROC_NULL)),
                   WEFT_ERR_ROOT, explain_rank(name, root, comm, true));
}

static inline int check_tag(const char *name, int tag)
{
    return REQUIRE(name, (unsigned)tag <= (unsigned)weft_largest_tag, WEFT_ERR_TAG,
                   explain_tag(name, tag));
}

static inline int check_any_tag(const char *name, int tag)
{
    return WEFT_UNLIKELY(tag == WEFT_ANY_TAG) ? WEFT_SUCCESS : check_tag(name, tag);
}

/* These three tell which arguments of a collective count on this process. */
static inline bool is_root(const weft_comm *comm, int root)
{
    return root == (comm->local ? WEFT_ROOT : comm->rank);
}

static inline bool is_leaf(const weft_comm *comm, int root)
{
    return !comm->local || root >= 0;
}

static inline bool is_in_place(const void *buffer, const weft_comm *comm, bool allowed)
{
    return buffer == WEFT_IN_PLACE && allowed && !comm->local;
}

static inline int count_neighbors(const weft_comm *comm, int *sources, int *destinations)
{
    if (!comm->topology)
        return weft_error(WEFT_ERR_TOPOLOGY, "comm is %s, which has no topology",
                          weft_object_label(&comm->object));
    *sources = comm->topology->source_count;
    *destinations = comm->topology->destination_count;
    return WEFT_SUCCESS;
}

static inline int check_bytes(const char *name, int64_t count, const weft_datatype *type)
{
    int64_t bytes;
    return REQUIRE(name, !__builtin_mul_overflow(count, type->size, &bytes), WEFT_ERR_COUNT,
                   explain_overflow(name, count, type));
}

static inline bool is_sentinel(const void *buffer)
{
    return (uintptr_t)buffer <= (uintptr_t)WEFT_IN_PLACE;
}

/* For MPI_BOTTOM and MPI_IN_PLACE. */
int check_sentinel(const char *name, const void *buffer, int64_t count,
                   const weft_datatype *type) INTERNAL;

/* `moves` is false where the call cannot touch the buffer, as with MPI_PROC_NULL. */
static inline int check_data(const char *name, const void *buffer, int64_t count,
                             const weft_datatype *type, bool moves)
{
    WEFT_TRY(check_bytes(name, count, type));
    if (WEFT_LIKELY(!is_sentinel(buffer)) || (!buffer && count == 0))
        return WEFT_SUCCESS;
    return name ? check_sentinel(name, buffer, moves ? count : 0, type) : WEFT_ERR_BUFFER;
}

static inline int check_space(const char *name, const void *buffer, int64_t bytes)
{
    return REQUIRE(name, buffer || bytes <= 0, WEFT_ERR_BUFFER, explain_null(name));
}

/* Through integers, since MPI_BOTTOM is a null pointer. */
static inline const void *block_at(const void *buffer, int64_t place, int64_t count,
                                   const weft_datatype *type)
{
    return (const void *)((uintptr_t)buffer +
                          (uintptr_t)place * (uintptr_t)count * (uintptr_t)type->extent);
}

/* Refuses only what is sure to overlap. */
static inline int check_distinct(const char *names, const void *one, int64_t one_count,
                                 const weft_datatype *one_type, const void *other,
                                 int64_t other_count, const weft_datatype *other_type)
{
    return REQUIRE(names,
                   one != other || !one || !one_count || !other_count || !one_type->size ||
                       !other_type->size || one_type->true_lb != other_type->true_lb,
                   WEFT_ERR_BUFFER, weft_set_message("%s overlap at %p", names, one));
}

static inline int check_status(const char *name, const MPI_Status *status)
{
    return REQUIRE(name, status && status != MPI_STATUS_IGNORE, WEFT_ERR_ARG,
                   weft_set_message("%s is NULL or MPI_STATUS_IGNORE", name));
}

/* These two matter in an ABI whose MPI_STATUS_IGNORE is not NULL. */
static inline int check_status_result(const char *name, const MPI_Status *status)
{
    return status == MPI_STATUS_IGNORE ? WEFT_SUCCESS : check_pointer(name, status, WEFT_ERR_ARG);
}

static inline int check_statuses(const char *name, const MPI_Status *statuses, int length)
{
    return length > 0 ? check_status_result(name, statuses) : WEFT_SUCCESS;
}

#endif
