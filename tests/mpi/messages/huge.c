/* Messages over 4 GiB, contiguous and of a derived type, arrive whole and with no copy of them. */
// long: -n 2
// long: -n 2 --mca single_copy false
// long: -n 2 --mca btl self,unix
#include <sys/resource.h>

#include "messages.h"

enum { BLOCK = 1000, STRIDE = 1001 };

static const MPI_Count BLOCKS = 540000, WORDS = BLOCKS * BLOCK, SPAN = BLOCKS * STRIDE;

static void pass(int64_t *words, bool sender_has_holes, bool receiver_has_holes, MPI_Datatype holes)
{
    bool has_holes = rank == 0 ? sender_has_holes : receiver_has_holes;
    MPI_Count stride = has_holes ? STRIDE : BLOCK, count = has_holes ? 1 : 8 * WORDS, bytes;
    MPI_Datatype type = has_holes ? holes : MPI_BYTE;
    MPI_Status status;
    memset(words, 0, (size_t)SPAN * 8);
    if (rank == 0) {
        for (int64_t word = 0; word < WORDS; word++)
            words[word / BLOCK * stride + word % BLOCK] = ~word;
        MPI_Send_c(words, count, type, 1, 0, WORLD);
        return;
    }
    MPI_Recv_c(words, count, type, 0, 0, WORLD, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &bytes);
    EXPECT_EQUAL(bytes, 8 * WORDS);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
    for (int64_t block = 0; block < BLOCKS; block++)
        for (int64_t word = 0; word < stride; word++)
            EXPECT(words[block * stride + word] == (word < BLOCK ? ~(block * BLOCK + word) : 0));
}

int main(void)
{
    MPI_Datatype holes;
    struct rusage usage;
    start_test(MPI_THREAD_SINGLE);
    int64_t *words = allocate((size_t)SPAN * 8);
    MPI_Type_vector_c(BLOCKS, BLOCK, STRIDE, MPI_INT64_T, &holes);
    MPI_Type_commit(&holes);
    pass(words, false, false, holes);
    pass(words, true, false, holes);
    pass(words, false, true, holes);
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(usage.ru_maxrss * 1024 < SPAN * 8 * 5 / 4);
    MPI_Type_free(&holes);
    free(words);
    return MPI_Finalize();
}
