/* The rare ends of a call: what a failed check says, and where the error goes. */
#include "datatype/types.h"
#include "mpi/init/other_mpi.h"
#include "util/text.h"
#include "wrapper.h"

int fail_call(int error, const char *function, weft_object *culprit, weft_kind kind)
{
    if (kind == WEFT_KIND_REQUEST) {
        culprit = culprit ? ((weft_request *)culprit)->owner : NULL;
        kind = WEFT_KIND_NONE;
    }
    int code = weft_raise(error, function, culprit, kind);
    weft_leave();
    return FROM_CORE(error, code);
}

void start_seeing(weft_seen_call *seen)
{
    *seen = (weft_seen_call){0};
}

void explain_inactive(void)
{
    weft_set_message("MPI is not active: the call must come between MPI_Init and MPI_Finalize, or "
                     "within a session");
}

void explain_null(const char *name)
{
    weft_set_message("%s is NULL", name);
}

void explain_negative(const char *name, int64_t value)
{
    weft_set_message("%s is %" PRId64 ", but must not be negative", name, value);
}

static const char *null_name(weft_kind kind)
{
    static const char *const names[] = {
        [WEFT_KIND_COMM] = "COMM",
        [WEFT_KIND_DATATYPE] = "DATATYPE",
        [WEFT_KIND_ERRHANDLER] = "ERRHANDLER",
        [WEFT_KIND_FILE] = "FILE",
        [WEFT_KIND_GROUP] = "GROUP",
        [WEFT_KIND_INFO] = "INFO",
        [WEFT_KIND_MESSAGE] = "MESSAGE",
        [WEFT_KIND_OP] = "OP",
        [WEFT_KIND_REQUEST] = "REQUEST",
        [WEFT_KIND_SESSION] = "SESSION",
        [WEFT_KIND_WIN] = "WIN",
    };
    return names[kind];
}

void explain_handle(const char *name, weft_kind kind, abi_handle handle)
{
    const weft_object *slot = abi_slot(kind, handle);
    const char *wanted = weft_kind_name(kind);
    if (handle == abi_null(kind))
        weft_set_message("%s is MPI_%s_NULL", name, null_name(kind));
    else if (slot && slot->kind == kind && !weft_object_is_predefined(slot))
        weft_set_message("%s is %#jx, and that %s was freed", name, (uintmax_t)handle, wanted);
    else if (weft_require_single_mpi() == WEFT_SUCCESS) /* else the handle is another MPI's */
        weft_set_message("%s is %#jx, which is no valid %s", name, (uintmax_t)handle, wanted);
}

weft_datatype *type_of_no_items(const char *name, abi_handle handle)
{
    if (handle != abi_null(WEFT_KIND_DATATYPE))
        return NULL;
    WEFT_NOTE_NONSTANDARD("%s is MPI_DATATYPE_NULL, with a count of 0", name);
    return WEFT_TYPE(BYTE);
}

void explain_uncommitted(const char *name, const weft_datatype *type)
{
    weft_set_message("%s is %s, which has not been through MPI_Type_commit", name,
                     weft_object_label(&type->object));
}

static const char *rank_label(int rank)
{
    switch (rank) {
    case WEFT_ANY_SOURCE:
        return weft_label("%d (MPI_ANY_SOURCE)", MPI_ANY_SOURCE);
    case WEFT_PROC_NULL:
        return weft_label("%d (MPI_PROC_NULL)", MPI_PROC_NULL);
    case WEFT_ROOT:
        return weft_label("%d (MPI_ROOT)", MPI_ROOT);
    default:
        return weft_label("%d", FROM_CORE(rank, rank));
    }
}

void explain_rank(const char *name, int rank, const weft_comm *comm, bool remote)
{
    weft_set_message("%s is %s, but %s has %sranks 0 to %d", name, rank_label(rank),
                     weft_object_label(&comm->object), remote && comm->local ? "remote " : "",
                     (remote ? comm->peer_count : comm->size) - 1);
}

void explain_tag(const char *name, int tag)
{
    weft_set_message("%s is %d%s, but tags go from 0 to %d", name, FROM_CORE(tag, tag),
                     tag == WEFT_ANY_TAG ? " (MPI_ANY_TAG)" : "", weft_largest_tag);
}

void explain_overflow(const char *name, int64_t count, const weft_datatype *type)
{
    weft_set_message("%s stands for %" PRId64 " items of %" PRId64
                     " bytes, which overflows 64 bits",
                     name, count, type->size);
}

int check_string(const char *name, const char *string, int room, int class)
{
    WEFT_TRY(check_pointer(name, string, class));
    if (strnlen(string, (size_t)room) == (size_t)room)
        return weft_error(class, "%s is \"%.20s...\", and longer than the limit of %d characters",
                          name, string, room - 1);
    return WEFT_SUCCESS;
}

int check_sentinel(const char *name, const void *buffer, int64_t count, const weft_datatype *type)
{
    /* A Fortran array of no elements, or a C++ vector, may have any address. */
    if (count == 0 || type->size == 0)
        return WEFT_SUCCESS;
    if (buffer == WEFT_IN_PLACE)
        return weft_error(WEFT_ERR_BUFFER, "%s is MPI_IN_PLACE, which is not allowed here", name);
    if (type->true_lb == 0)
        return weft_error(WEFT_ERR_BUFFER, "%s is NULL, but must hold %" PRId64 " of %s", name,
                          count, weft_datatype_label(type));
    return WEFT_SUCCESS;
}
