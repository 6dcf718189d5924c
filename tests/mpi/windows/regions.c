/* Attaching and detaching are cheap in any order. With linear time for each, this many regions
   would take far longer than the test may. */
// run: -n 1 --mca osc sm --mca osc_sm_max_regions 1048576 -- falling
// run: -n 1 --mca osc p2p -- scattered
// run: -n 2 --mca osc sm
// run: -n 2 --mca osc p2p
#include "windows.h"

enum { MANY = 1 << 20, FEW = 64, STEP = 2, FALLING = MANY - 1, SCATTERED = 648055 };

static char memory[STEP * MANY];
static MPI_Aint theirs;

/* Falling, or scattered: an odd factor visits each place once. */
static char *region_at(int turn, unsigned factor)
{
    return memory + (size_t)STEP * ((unsigned)(turn + 1) * factor % MANY);
}

static int put_to(MPI_Win win, int byte, int bytes)
{
    static const char ones[2] = {1, 1};
    int code = MPI_Put(ones, bytes, MPI_CHAR, next, theirs + byte, bytes, MPI_CHAR, win);
    return class_of(code ? code : MPI_Win_flush(next, win));
}

static void attach_many(MPI_Win win, unsigned attach_factor, unsigned detach_factor)
{
    for (int turn = 0; turn < MANY; turn++)
        OK(MPI_Win_attach(win, region_at(turn, attach_factor), 1));
    MPI_Barrier(MPI_COMM_WORLD);
    for (int byte = 0; byte < STEP * MANY; byte += 40001)
        EXPECT_EQUAL(put_to(win, byte, 1), byte % STEP ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int turn = 0; turn < MANY; turn++)
        OK(MPI_Win_detach(win, region_at(turn, detach_factor)));
}

/* Regions of one byte come and go, and those that touch count as one. */
static void follow_a_model(MPI_Win win)
{
    bool attached[FEW + 1] = {false};
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        for (int change = 0; change < 20; change++) {
            int byte = (int)random_below(&seed, FEW);
            attached[byte] = !attached[byte];
            OK(attached[byte] ? MPI_Win_attach(win, memory + byte, 1)
                              : MPI_Win_detach(win, memory + byte));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        for (int byte = 0; byte < FEW; byte++)
            EXPECT_EQUAL(put_to(win, byte, 2),
                         attached[byte] && attached[byte + 1] ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void attach_empty_regions(MPI_Win win)
{
    for (int turn = 0; turn < MANY / 8; turn++)
        OK(MPI_Win_attach(win, memory + turn % 2, 0));
    for (int turn = 0; turn < MANY / 8; turn++)
        OK(MPI_Win_detach(win, memory + turn % 2));
    EXPECT_ERROR(MPI_Win_detach(win, memory), MPI_ERR_BASE);
}

int main(int argc, char **argv)
{
    start_in_ring();
    MPI_Win win;
    MPI_Get_address(memory, &theirs);
    MPI_Sendrecv_replace(&theirs, 1, MPI_AINT, previous, 0, next, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    if (argc > 1 && strcmp(argv[1], "falling") == 0)
        attach_many(win, FALLING, 1);
    else if (argc > 1)
        attach_many(win, SCATTERED, SCATTERED);
    attach_empty_regions(win);
    follow_a_model(win);
    MPI_Win_unlock_all(win);
    OK(MPI_Win_free(&win));
    return MPI_Finalize();
}
