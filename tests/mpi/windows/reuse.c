/* Freed windows do not count against the limit on file size, whatever their sizes and whoever
   frees last, and memory that is used again belongs to one window alone. */
// run: -n 3 --mca coll_base_attach_after 4
#include <sys/resource.h>
#include <unistd.h>

#include "windows.h"

enum { MIB = 1 << 20, LIMIT = 256 * MIB, LIVE = 6, ROUNDS = 300, MARKS = 16 };

typedef struct slot {
    MPI_Win win;
    char *memory;
    size_t bytes;
    char mark;
} slot;

static void fill(slot *place, MPI_Comm comm, size_t bytes, char mark)
{
    *place = (slot){.bytes = bytes, .mark = mark};
    OK(MPI_Win_allocate_shared((MPI_Aint)bytes, 1, MPI_INFO_NULL, comm, &place->memory,
                               &place->win));
    for (size_t byte = 0; byte < bytes; byte += bytes / MARKS + 1) {
        EXPECT_EQUAL(place->memory[byte], 0);
        place->memory[byte] = mark;
    }
}

static void empty(slot *place, bool is_last)
{
    for (size_t byte = 0; byte < place->bytes; byte += place->bytes / MARKS + 1)
        EXPECT_EQUAL(place->memory[byte], place->mark);
    if (is_last)
        usleep(200);
    OK(MPI_Win_free(&place->win));
}

/* On MPI_COMM_SELF, the ranks take and give back ranges at the same time. */
static void churn(MPI_Comm comm, uint64_t seed)
{
    slot slots[LIVE] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        slot *place = &slots[random_below(&seed, LIVE)];
        if (place->bytes)
            empty(place, round % size == rank);
        size_t most = (size_t)6 * MIB >> 4 * random_below(&seed, 3);
        fill(place, comm, 1 + random_below(&seed, most), (char)(1 + round % 100));
    }
    for (int each = 0; each < LIVE; each++)
        empty(&slots[each], false);
}

int main(void)
{
    EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    start_in_ring();
    slot large;
    EXPECT_FAILURE(
        MPI_Win_allocate_shared(LIMIT, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &large.memory, &large.win),
        MPI_ERR_NO_MEM, "ulimit -f");
    churn(MPI_COMM_WORLD, 1);
    churn(MPI_COMM_SELF, 2 + (uint64_t)rank);
    /* The freed ranges have been joined again. */
    fill(&large, MPI_COMM_WORLD, LIMIT / 4, 1);
    empty(&large, false);
    return MPI_Finalize();
}
