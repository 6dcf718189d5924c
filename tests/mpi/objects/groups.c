/* Random groups, against the same operations on plain lists of world ranks. */
// run: -n 7
#include "../../harness/expect.h"

enum { MOST = 16 };

typedef struct list {
    int count, members[MOST];
} list;

static MPI_Group world;
static uint64_t seed = 1;

static int place_in(const list *in, int member)
{
    for (int place = 0; place < in->count; place++)
        if (in->members[place] == member)
            return place;
    return MPI_UNDEFINED;
}

static list random_list(int limit)
{
    list made = {0};
    for (int tries = (int)random_below(&seed, 12); tries > 0 && limit > 0; tries--) {
        int member = (int)random_below(&seed, (uint64_t)limit);
        if (place_in(&made, member) == MPI_UNDEFINED)
            made.members[made.count++] = member;
    }
    return made;
}

static list filtered(list start, const list *from, const list *by, bool inside)
{
    for (int place = 0; place < from->count; place++)
        if ((place_in(by, from->members[place]) != MPI_UNDEFINED) == inside)
            start.members[start.count++] = from->members[place];
    return start;
}

static MPI_Group group_of(const list *members)
{
    MPI_Group group;
    MPI_Group_incl(world, members->count, members->members, &group);
    return group;
}

/* Frees the group. */
static void expect_members(MPI_Group group, list wanted)
{
    int count, ours, ranks[MOST], translated[MOST];
    MPI_Group_size(group, &count);
    MPI_Group_rank(group, &ours);
    EXPECT_EQUAL(count, wanted.count);
    EXPECT_EQUAL(ours, place_in(&wanted, rank));
    EXPECT_EQUAL(group == MPI_GROUP_EMPTY, count == 0);
    for (int each = 0; each < size; each++)
        ranks[each] = each;
    ranks[size] = MPI_PROC_NULL;
    MPI_Group_translate_ranks(world, size + 1, ranks, group, translated);
    for (int each = 0; each < size; each++)
        EXPECT_EQUAL(translated[each], place_in(&wanted, each));
    EXPECT_EQUAL(translated[size], MPI_PROC_NULL);
    MPI_Group_free(&group);
    EXPECT(group == MPI_GROUP_NULL);
}

static void combine(void)
{
    list one = random_list(size), other = random_list(size), none = {0};
    MPI_Group first = group_of(&one), second = group_of(&other), made;
    MPI_Group_union(first, second, &made);
    expect_members(made, filtered(one, &other, &one, false));
    MPI_Group_difference(first, second, &made);
    expect_members(made, filtered(none, &one, &other, false));
    MPI_Group_intersection(first, second, &made);
    list shared = filtered(none, &one, &other, true);
    expect_members(made, shared);
    int relation;
    MPI_Group_compare(first, second, &relation);
    EXPECT_EQUAL(relation, one.count != other.count || shared.count != one.count ? MPI_UNEQUAL
                           : memcmp(&one, &other, sizeof one) != 0               ? MPI_SIMILAR
                                                                                 : MPI_IDENT);
    expect_members(first, one);
    expect_members(second, other);
}

static void pick(void)
{
    list base = random_list(size), picked = {0}, places = {0};
    if (base.count == 0)
        return;
    int first = (int)random_below(&seed, (uint64_t)base.count);
    int last = (int)random_below(&seed, (uint64_t)base.count);
    int stride = (1 + (int)random_below(&seed, 3)) * (last < first ? -1 : 1);
    for (int step = 0; step <= (last - first) / stride; step++) {
        places.members[places.count++] = first + step * stride;
        picked.members[picked.count++] = base.members[first + step * stride];
    }
    list rest = filtered((list){0}, &base, &picked, false);
    int ranges[1][3] = {{first, last, stride}};
    MPI_Group group = group_of(&base), made;
    MPI_Group_range_incl(group, 1, ranges, &made);
    expect_members(made, picked);
    MPI_Group_range_excl(group, 1, ranges, &made);
    expect_members(made, rest);
    MPI_Group_excl(group, places.count, places.members, &made);
    expect_members(made, rest);
    MPI_Group_free(&group);
}

static void refuse(void)
{
    MPI_Group made;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Group_incl(world, 1, &size, &made), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_excl(world, 2, ((int[]){1, 1}), &made), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_incl(world, -1, &rank, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Group_range_incl(world, 1, ((int[][3]){{0, 1, 0}}), &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Group_range_incl(world, 1, ((int[][3]){{0, INT32_MAX, 1}}), &made),
                 MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_translate_ranks(world, 1, &size, world, &(int){0}), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_size(MPI_GROUP_NULL, &(int){0}), MPI_ERR_GROUP);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int round = 0; round < 3000; round++) {
        combine();
        pick();
    }
    refuse();
    MPI_Group_free(&world);
    return MPI_Finalize();
}
