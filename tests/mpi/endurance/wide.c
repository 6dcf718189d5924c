/* Every rank exchanges data with every other, by a collective and by messages. */
#include "harness/expect.h"

enum { WORDS = 128 }; /* too long for an algorithm that passes blocks on */

static int word_of(int from, int to, int place)
{
    return (from * size + to) * WORDS + place;
}

static void expect_all_there(int (*in)[WORDS])
{
    for (int from = 0; from < size; from++)
        for (int place = 0; place < WORDS; place++)
            EXPECT_EQUAL(in[from][place], word_of(from, rank, place));
    memset(in, 0, (size_t)size * sizeof *in);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    int(*out)[WORDS] = allocate((size_t)size * sizeof *out);
    int(*in)[WORDS] = allocate((size_t)size * sizeof *in);
    MPI_Request *requests = allocate(2 * (size_t)size * sizeof(MPI_Request));
    for (int to = 0; to < size; to++)
        for (int place = 0; place < WORDS; place++)
            out[to][place] = word_of(rank, to, place);
    MPI_Alltoall(out, WORDS, MPI_INT, in, WORDS, MPI_INT, MPI_COMM_WORLD);
    expect_all_there(in);
    for (int peer = 0; peer < size; peer++) {
        MPI_Irecv(in[peer], WORDS, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
        MPI_Issend(out[peer], WORDS, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[size + peer]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    expect_all_there(in);
    free(requests);
    free(out);
    free(in);
    return MPI_Finalize();
}
