/* Ranks with different histories agree on one context id, and communicators work where they cannot.
 */
// run: -n 2 -- 100000
// run: -n 5 -- 50
// check: --mca check_buffering off
#include "members.h"

#include "object/pool.h"
#include <weft/comm.h>

static bool has_one_id(MPI_Comm comm)
{
    const weft_comm *core = (weft_comm *)weft_object_at(WEFT_KIND_COMM, MPI_Comm_toint(comm));
    return !core->peer_contexts && !(core->local && core->local->peer_contexts);
}

/* Also leaves the ranks with different next ids for the following constructor. */
static void expect_one_id(MPI_Comm comm, int first, int stride)
{
    EXPECT(has_one_id(comm));
    expect_strided(comm, first, stride);
    skew_contexts();
}

static MPI_Comm idup(MPI_Comm comm)
{
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_idup(comm, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return made;
}

static MPI_Comm agree_after_skew(void)
{
    MPI_Comm made, half, inter;
    MPI_Group all;
    int other = 1 - rank % 2;
    skew_contexts();
    MPI_Comm_dup(MPI_COMM_WORLD, &made);
    expect_one_id(made, 0, 1);
    expect_one_id(idup(MPI_COMM_WORLD), 0, 1);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Comm_create_from_group(all, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    expect_one_id(made, 0, 1);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    expect_one_id(half, rank % 2, 2);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other, 0, &inter);
    expect_one_id(inter, other, 2);
    expect_one_id(idup(inter), other, 2);
    MPI_Comm_split(inter, 0, 0, &made);
    expect_one_id(made, other, 2);
    MPI_Intercomm_merge(inter, rank % 2, &made);
    EXPECT(has_one_id(made));
    return inter;
}

/* The idup takes further ids while the split is agreeing on its own. */
static void split_beside_idup(void)
{
    MPI_Comm other, copy, half;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    for (int round = 0; round < 20; round++) {
        skew_contexts();
        MPI_Comm_idup(other, &copy, &request);
        MPI_Comm_split(MPI_COMM_WORLD, rank == 3 ? MPI_UNDEFINED : rank % 2, 0, &half);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_strided(copy, 0, 1);
        if (rank % 2 == 0)
            expect_strided(half, 0, 2);
    }
}

/* Half of the ranks start all on one parent first, and half those on the other. So each holds the
   ids that the others propose. Gives how many have an id for each rank. */
static int cross(MPI_Comm parent, int count, int first, int stride)
{
    enum { CHECKED = 100 };
    MPI_Comm parents[2], *made = allocate(2 * (size_t)count * sizeof(MPI_Comm));
    MPI_Request *requests = allocate(2 * (size_t)count * sizeof(MPI_Request));
    MPI_Comm_dup(parent, &parents[0]);
    MPI_Comm_dup(parent, &parents[1]);
    for (int started = 0; started < 2 * count; started++) {
        int each = (started + (rank + rank / 2) % 2 * count) % (2 * count);
        MPI_Comm_idup(parents[each / count], &made[each], &requests[each]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    int gathered = 0;
    for (int each = 0; each < 2 * count; each++) {
        gathered += !has_one_id(made[each]);
        if (each % count < CHECKED)
            expect_strided(made[each], first, stride);
        MPI_Comm_free(&made[each]);
    }
    free(made);
    free(requests);
    return gathered;
}

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    EXPECT_EQUAL(argc, 2);
    MPI_Comm inter = agree_after_skew();
    split_beside_idup();
    int gathered = cross(MPI_COMM_WORLD, (int)strtol(argv[1], NULL, 10), 0, 1);
    gathered += cross(inter, 50, 1 - rank % 2, 2);
    EXPECT(gathered > 0); /* or else this test no longer covers the gather */
    return MPI_Finalize();
}
