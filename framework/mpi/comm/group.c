/* Comparing groups, and making new ones from old. */
#include "mpi/comm/group.h"

#include "mpi/init/session.h"
#include "proc/comm.h"

#include <stdlib.h>

int weft_group_count_shared(const weft_group *some, const weft_group *group)
{
    int count = 0;
    for (int rank = 0; rank < some->size; rank++)
        count += weft_group_find(group, weft_group_proc(some, rank)) != WEFT_UNDEFINED;
    return count;
}

static bool in_same_order(const weft_group *first, const weft_group *second)
{
    for (int rank = 0; first != second && rank < first->size; rank++)
        if (weft_group_proc(first, rank) != weft_group_proc(second, rank))
            return false;
    return true;
}

int weft_group_compare(const weft_group *first, const weft_group *second, int *result)
{
    *result = first->size == second->size ? WEFT_IDENT : WEFT_UNEQUAL;
    if (*result == WEFT_UNEQUAL || in_same_order(first, second))
        return WEFT_SUCCESS;
    *result = weft_group_count_shared(first, second) == first->size ? WEFT_SIMILAR : WEFT_UNEQUAL;
    return WEFT_SUCCESS;
}

static int check_rank(const weft_group *group, const char *array, int index, int64_t rank)
{
    if (rank >= 0 && rank < group->size)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RANK, "%s[%d] names rank %lld, but the group has %d members", array,
                      index, (long long)rank, group->size);
}

int weft_group_translate_ranks(const weft_group *from, int count, const int *ranks,
                               const weft_group *to, int *translated)
{
    for (int index = 0; index < count; index++)
        if (ranks[index] != WEFT_PROC_NULL)
            WEFT_TRY(check_rank(from, "ranks1", index, ranks[index]));
    for (int index = 0; index < count; index++)
        translated[index] = ranks[index] == WEFT_PROC_NULL
                                ? WEFT_PROC_NULL
                                : weft_group_find(to, weft_group_proc(from, ranks[index]));
    return WEFT_SUCCESS;
}

/* The members of a group that is being made. */
typedef struct choice {
    weft_session *session;
    int count;
    weft_proc *procs;
    bool *named; /* by rank in the old group */
} choice;

static int choice_start(const weft_group *source, int extra, choice *made)
{
    size_t capacity = (size_t)source->size + (size_t)extra + 1;
    *made = (choice){.session = weft_session_of(&source->object),
                     .procs = calloc(capacity, sizeof *made->procs + sizeof *made->named)};
    if (!made->procs)
        return weft_out_of_memory();
    made->named = (bool *)(made->procs + capacity);
    return WEFT_SUCCESS;
}

static int choice_end(choice *chosen, int result, weft_group **made)
{
    if (result == WEFT_SUCCESS)
        result = weft_group_new(chosen->procs, chosen->count, made);
    free(chosen->procs);
    WEFT_TRY(result);
    result = weft_object_set_session(&(*made)->object, chosen->session);
    if (result != WEFT_SUCCESS)
        weft_release(&(*made)->object);
    return result;
}

/* Adds the members of `source` that are in `other`, or else those that are not. */
static void choose_by(choice *chosen, const weft_group *source, const weft_group *other,
                      bool inside)
{
    for (int rank = 0; rank < source->size; rank++) {
        weft_proc proc = weft_group_proc(source, rank);
        if ((weft_group_find(other, proc) != WEFT_UNDEFINED) == inside)
            chosen->procs[chosen->count++] = proc;
    }
}

static void choose_unnamed(choice *chosen, const weft_group *group)
{
    chosen->count = 0;
    for (int rank = 0; rank < group->size; rank++)
        if (!chosen->named[rank])
            chosen->procs[chosen->count++] = weft_group_proc(group, rank);
}

int weft_group_union(const weft_group *first, const weft_group *second, weft_group **made)
{
    choice chosen;
    WEFT_TRY(choice_start(first, second->size, &chosen));
    if (first->size == 0)
        chosen.session = weft_session_of(&second->object);
    choose_unnamed(&chosen, first);
    choose_by(&chosen, second, first, false);
    return choice_end(&chosen, WEFT_SUCCESS, made);
}

int weft_group_intersection(const weft_group *first, const weft_group *second, weft_group **made)
{
    choice chosen;
    WEFT_TRY(choice_start(first, 0, &chosen));
    choose_by(&chosen, first, second, true);
    return choice_end(&chosen, WEFT_SUCCESS, made);
}

int weft_group_difference(const weft_group *first, const weft_group *second, weft_group **made)
{
    choice chosen;
    WEFT_TRY(choice_start(first, 0, &chosen));
    choose_by(&chosen, first, second, false);
    return choice_end(&chosen, WEFT_SUCCESS, made);
}

static int name_rank(choice *chosen, const weft_group *group, const char *array, int index,
                     int64_t rank)
{
    WEFT_TRY(check_rank(group, array, index, rank));
    if (chosen->named[rank])
        return weft_error(WEFT_ERR_RANK, "%s[%d] names rank %d for the second time", array, index,
                          (int)rank);
    chosen->named[rank] = true;
    chosen->procs[chosen->count++] = weft_group_proc(group, (int)rank);
    return WEFT_SUCCESS;
}

static int name_range(choice *chosen, const weft_group *group, int index, const int range[3])
{
    int first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last))
        return weft_error(WEFT_ERR_ARG, "ranges[%d] cannot get from %d to %d in steps of %d", index,
                          first, last, stride);
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
        WEFT_TRY(name_rank(chosen, group, "ranges", index, rank));
    return WEFT_SUCCESS;
}

/* Reads `count` of either `ranks` or `ranges`. */
static int pick(const weft_group *group, int count, const int *ranks, int ranges[][3], bool include,
                weft_group **made)
{
    choice chosen;
    WEFT_TRY(choice_start(group, 0, &chosen));
    int result = WEFT_SUCCESS;
    for (int index = 0; index < count && result == WEFT_SUCCESS; index++)
        result = ranges ? name_range(&chosen, group, index, ranges[index])
                        : name_rank(&chosen, group, "ranks", index, ranks[index]);
    if (!include)
        choose_unnamed(&chosen, group);
    return choice_end(&chosen, result, made);
}

int weft_group_incl(const weft_group *group, int count, const int *ranks, weft_group **made)
{
    return pick(group, count, ranks, NULL, true, made);
}

int weft_group_excl(const weft_group *group, int count, const int *ranks, weft_group **made)
{
    return pick(group, count, ranks, NULL, false, made);
}

int weft_group_range_incl(const weft_group *group, int count, int ranges[][3], weft_group **made)
{
    return pick(group, count, NULL, ranges, true, made);
}

int weft_group_range_excl(const weft_group *group, int count, int ranges[][3], weft_group **made)
{
    return pick(group, count, NULL, ranges, false, made);
}

/* Constructors can return MPI_GROUP_EMPTY, so a program may free it, any number of times. */
int weft_group_free(weft_group **group)
{
    if (!weft_object_is_predefined(&(*group)->object))
        weft_object_free(&(*group)->object);
    *group = NULL;
    return WEFT_SUCCESS;
}
