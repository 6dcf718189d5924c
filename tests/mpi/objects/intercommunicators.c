/* Intercommunicators between the even and the odd ranks, and all that is made from them. */
// run: -n 2
// run: -n 7
#include "members.h"

static int side, other_side;

static MPI_Comm join_halves(void)
{
    MPI_Comm half, inter;
    MPI_Request watch;
    int half_size, caught;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Comm_size(half, &half_size);
    int other_leader = size - 1 - (size - 1 - other_side) % 2;
    bool leads = rank + 2 >= size;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &watch);
    skew_contexts();
    MPI_Intercomm_create(half, half_size - 1, leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                         leads ? other_leader : -5, 3, &inter);
    MPI_Test(&watch, &caught, MPI_STATUS_IGNORE);
    EXPECT(!caught);
    MPI_Cancel(&watch);
    MPI_Wait(&watch, MPI_STATUS_IGNORE);
    MPI_Comm_free(&half);
    return inter;
}

static void expect_congruent(MPI_Comm made, MPI_Comm inter)
{
    int relation;
    MPI_Comm_compare(made, inter, &relation);
    EXPECT_EQUAL(relation, MPI_CONGRUENT);
    expect_strided(made, other_side, 2);
    MPI_Comm_free(&made);
}

static void copy(MPI_Comm inter)
{
    MPI_Comm made;
    MPI_Request request;
    MPI_Group ours, theirs;
    skew_contexts();
    MPI_Comm_dup(inter, &made);
    expect_congruent(made, inter);
    skew_contexts();
    MPI_Comm_idup(inter, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_congruent(made, inter);
    MPI_Comm_group(inter, &ours);
    MPI_Comm_remote_group(inter, &theirs);
    skew_contexts();
    MPI_Intercomm_create_from_groups(ours, 0, theirs, 0, "halves", MPI_INFO_NULL, MPI_ERRORS_ABORT,
                                     &made);
    expect_congruent(made, inter);
    MPI_Group_free(&ours);
    MPI_Group_free(&theirs);
}

static void divide(MPI_Comm inter)
{
    MPI_Comm made;
    int color = rank / 2 % 2, partner = 2 * color + other_side;
    skew_contexts();
    MPI_Comm_split(inter, color, -rank, &made);
    EXPECT_EQUAL(made == MPI_COMM_NULL, partner >= size);
    if (made != MPI_COMM_NULL) {
        expect_strided(made, size - 1 - (size - 1 - partner) % 4, -4);
        MPI_Comm_free(&made);
    }
    MPI_Comm_split(inter, side, 0, &made);
    EXPECT(made == MPI_COMM_NULL);

    MPI_Group first = strided_group(inter, 0, 0, 1);
    MPI_Comm_create(inter, first, &made);
    EXPECT_EQUAL(made != MPI_COMM_NULL, rank < 2);
    if (made != MPI_COMM_NULL) {
        expect_peers(made, 1, &other_side);
        MPI_Comm_free(&made);
    }
    MPI_Comm_create(inter, side ? first : MPI_GROUP_EMPTY, &made);
    EXPECT(made == MPI_COMM_NULL);
    MPI_Group_free(&first);
}

static void merge(MPI_Comm inter, int high, int low_side)
{
    int wanted[MOST_RANKS], count = 0;
    for (int member = low_side; member < size; member += 2)
        wanted[count++] = member;
    for (int member = !low_side; member < size; member += 2)
        wanted[count++] = member;
    MPI_Comm merged;
    skew_contexts();
    MPI_Intercomm_merge(inter, high, &merged);
    expect_peers(merged, count, wanted);
    MPI_Comm_free(&merged);
}

static void refuse(MPI_Comm inter)
{
    MPI_Comm made;
    MPI_Group all = strided_group(MPI_COMM_WORLD, 0, size - 1, 1);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &made), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Comm_remote_size(MPI_COMM_WORLD, &(int){0}), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Comm_create(inter, all, &made), MPI_ERR_GROUP);
    EXPECT_ERROR(MPI_Comm_create_group(inter, MPI_GROUP_EMPTY, 0, &made), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 1, 0, &made),
                 MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Intercomm_create_from_groups(all, 0, all, 1, "", MPI_INFO_NULL,
                                                  MPI_ERRORS_RETURN, &made),
                 MPI_ERR_GROUP);
    MPI_Group_free(&all);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    side = rank % 2;
    other_side = !side;
    MPI_Comm inter = join_halves();
    expect_strided(inter, other_side, 2);
    copy(inter);
    divide(inter);
    merge(inter, side, 0);
    merge(inter, 5 * other_side, 1);
    merge(inter, 1, 0);
    refuse(inter);
    MPI_Comm_free(&inter);
    return MPI_Finalize();
}
