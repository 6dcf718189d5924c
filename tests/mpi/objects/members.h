/* Checks who is in a communicator, by using it. */
#ifndef TESTS_MEMBERS_H
#define TESTS_MEMBERS_H

#include "../../harness/expect.h"

enum { MOST_RANKS = 256 };

/* `wanted` holds the world ranks of the peers, in order. */
static inline void expect_peers(MPI_Comm comm, int count, const int *wanted)
{
    int is_inter, peers, found[MOST_RANKS];
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
    EXPECT_EQUAL(peers, count);
    MPI_Allgather(&rank, 1, MPI_INT, found, 1, MPI_INT, comm);
    EXPECT(memcmp(found, wanted, (size_t)count * sizeof *found) == 0);
    MPI_Request sends[MOST_RANKS];
    for (int peer = 0; peer < count; peer++)
        MPI_Isend(&rank, 1, MPI_INT, peer, 0, comm, &sends[peer]);
    for (int peer = 0; peer < count; peer++) {
        int sender;
        MPI_Recv(&sender, 1, MPI_INT, peer, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(sender, wanted[peer]);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

/* The peers are the world ranks from `first` on, in steps of `stride`, as far as there are any. */
static inline void expect_strided(MPI_Comm comm, int first, int stride)
{
    int count = 0, wanted[MOST_RANKS];
    for (int member = first; member >= 0 && member < size; member += stride)
        wanted[count++] = member;
    expect_peers(comm, count, wanted);
}

/* Leaves each rank with another next context id. */
static inline void skew_contexts(void)
{
    for (int round = 0; round < rank % 3; round++) {
        MPI_Comm spent;
        MPI_Comm_dup(MPI_COMM_SELF, &spent);
        MPI_Comm_free(&spent);
    }
}

static inline MPI_Group strided_group(MPI_Comm comm, int first, int last, int stride)
{
    MPI_Group whole, part;
    MPI_Comm_group(comm, &whole);
    MPI_Group_range_incl(whole, 1, (int[][3]){{first, last, stride}}, &part);
    MPI_Group_free(&whole);
    return part;
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* Frees the info object. NULL stands for no value. */
static inline void expect_hint(MPI_Info info, const char *key, const char *wanted)
{
    char value[MPI_MAX_INFO_VAL];
    int found;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    EXPECT_EQUAL(found, wanted != NULL);
    EXPECT(!wanted || strcmp(value, wanted) == 0);
    MPI_Info_free(&info);
}

#endif
