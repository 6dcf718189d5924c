/* Groups as MPI has them: inquiries, and new groups from old. */
#ifndef WEFT_MPI_COMM_GROUP_H
#define WEFT_MPI_COMM_GROUP_H

#include <weft/comm.h>

static inline int weft_group_rank(const weft_group *group, int *rank)
{
    *rank = group->rank;
    return WEFT_SUCCESS;
}

static inline int weft_group_size(const weft_group *group, int *size)
{
    *size = group->size;
    return WEFT_SUCCESS;
}

/* How many members of `some` are in `group`. */
int weft_group_count_shared(const weft_group *some, const weft_group *group);

int weft_group_compare(const weft_group *first, const weft_group *second, int *result);
int weft_group_translate_ranks(const weft_group *from, int count, const int *ranks,
                               const weft_group *to, int *translated);

int weft_group_union(const weft_group *first, const weft_group *second, weft_group **made);
int weft_group_intersection(const weft_group *first, const weft_group *second, weft_group **made);
int weft_group_difference(const weft_group *first, const weft_group *second, weft_group **made);
int weft_group_incl(const weft_group *group, int count, const int *ranks, weft_group **made);
int weft_group_excl(const weft_group *group, int count, const int *ranks, weft_group **made);
int weft_group_range_incl(const weft_group *group, int count, int ranges[][3], weft_group **made);
int weft_group_range_excl(const weft_group *group, int count, int ranges[][3], weft_group **made);
int weft_group_free(weft_group **group);

#endif
