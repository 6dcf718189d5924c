/* MPI_Win_lock_all involves only the ranks that the epoch touches, and still excludes writers. */
// run: -n 4 --mca osc p2p --mca btl self,tcp
// run: -n 4 --mca osc sm
#include <signal.h>
#include <unistd.h>

#include "windows.h"

#define WORLD MPI_COMM_WORLD

static void notify(int other)
{
    OK(MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD));
}

static void wait_for(int other)
{
    OK(MPI_Recv(NULL, 0, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
}

/* Gives another rank's lock request time to arrive. If it is late, the test only checks less. */
static void serve_briefly(MPI_Win win)
{
    for (int round = 0; round < 30; round++, usleep(1000))
        OK(MPI_Win_sync(win));
}

static int read_word(int target, MPI_Win win)
{
    int word = -1;
    OK(MPI_Get(&word, 1, MPI_INT, target, 0, 1, MPI_INT, win));
    OK(MPI_Win_flush(target, win));
    return word;
}

static void write_word(int word, int target, MPI_Win win)
{
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win));
    OK(MPI_Put(&word, 1, MPI_INT, target, 0, 1, MPI_INT, win));
    OK(MPI_Win_unlock(target, win));
}

static void test_stopped_rank_is_not_involved(bool created)
{
    window tested = open_window(created, sizeof(int));
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 2, WORLD);
    if (rank == 2) {
        notify(0);
    } else if (rank == 0) {
        wait_for(2);
        EXPECT(kill(process, SIGSTOP) == 0);
        OK(MPI_Win_lock_all(0, tested.win));
        OK(MPI_Put(&size, 1, MPI_INT, 1, 0, 1, MPI_INT, tested.win));
        OK(MPI_Win_flush(2, tested.win));
        OK(MPI_Win_flush_all(tested.win));
        OK(MPI_Win_unlock_all(tested.win));
        EXPECT(kill(process, SIGCONT) == 0);
    }
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(*(int *)tested.memory, rank == 1 ? size : 0);
    close_window(&tested);
}

/* Rank 3 holds the owner's lock while rank 0 starts its epoch, and writes only then. Rank 0 reads
   through `pointer`, or with MPI_Get if that is NULL. */
static void expect_exclusion(MPI_Win win, int owner, const volatile int *pointer)
{
    static int value;
    value++;
    if (rank == 3) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, win));
        notify(0);
        serve_briefly(win);
        OK(MPI_Put(&value, 1, MPI_INT, owner, 0, 1, MPI_INT, win));
        OK(MPI_Win_unlock(owner, win));
    } else if (rank == 0) {
        wait_for(3);
        OK(MPI_Win_lock_all(0, win));
        EXPECT_EQUAL(pointer ? *pointer : read_word(owner, win), value);
        OK(MPI_Win_unlock_all(win));
    }
    MPI_Barrier(WORLD);
}

static void test_writers_are_excluded(void)
{
    int *theirs;
    window tested = open_window(false, sizeof(int));
    expect_exclusion(tested.win, 0, tested.memory);
    expect_exclusion(tested.win, 1, NULL);
    OK(MPI_Win_shared_query(tested.win, 1, &(MPI_Aint){0}, &(int){0}, &theirs));
    EXPECT(theirs != NULL);
    expect_exclusion(tested.win, 1, theirs);
    close_window(&tested);

    /* The parts of a shared window are adjacent, so the program needs no query to find them. */
    MPI_Win shared;
    int *ours;
    OK(MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, WORLD, &ours, &shared));
    expect_exclusion(shared, 2, ours + 2);
    OK(MPI_Win_free(&shared));
}

/* Ranks 0 and 1 each hold their own lock, for which a writer queues, and then read each other. */
static void test_crossed_readers_pass_writers(void)
{
    window tested = open_window(true, sizeof(int));
    if (rank < 2)
        OK(MPI_Win_lock_all(0, tested.win));
    MPI_Barrier(WORLD);
    if (rank < 2) {
        serve_briefly(tested.win);
        int word = read_word(1 - rank, tested.win);
        EXPECT(word == 0 || word == 7);
        OK(MPI_Win_unlock_all(tested.win));
    } else {
        write_word(7, rank - 2, tested.win);
    }
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(*(int *)tested.memory, rank < 2 ? 7 : 0);
    close_window(&tested);
}

/* Ranks 1 and 2 keep their epochs overlapping for as long as the other one gets the lock. So rank 3
   can only write if a reader queues behind it. */
static void test_readers_do_not_starve_a_writer(void)
{
    window tested = open_window(true, sizeof(int));
    int word = 0, heard = 0, other = 3 - rank;
    if (rank == 3) {
        wait_for(2);
        write_word(7, 0, tested.win);
    } else if (rank == 2) {
        OK(MPI_Recv(&heard, 1, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE));
    }
    for (bool first = true; (rank == 1 || rank == 2) && !word && !heard; first = false) {
        MPI_Request turn = MPI_REQUEST_NULL;
        OK(MPI_Win_lock_all(0, tested.win));
        word = read_word(0, tested.win);
        OK(MPI_Send(&word, 1, MPI_INT, other, 1, WORLD));
        if (first && rank == 2)
            notify(3);
        if (!word)
            OK(MPI_Irecv(&heard, 1, MPI_INT, other, 1, WORLD, &turn));
        for (int done = 0, round = 0; !done && round < 50; round++, usleep(1000))
            OK(MPI_Test(&turn, &done, MPI_STATUS_IGNORE));
        OK(MPI_Win_unlock_all(tested.win));
        OK(MPI_Wait(&turn, MPI_STATUS_IGNORE));
    }
    EXPECT(rank == 0 || rank == 3 || word + heard == 7);
    close_window(&tested);
}

int main(void)
{
    start_in_ring();
    test_stopped_rank_is_not_involved(false);
    test_stopped_rank_is_not_involved(true);
    test_writers_are_excluded();
    test_crossed_readers_pass_writers();
    test_readers_do_not_starve_a_writer();
    return MPI_Finalize();
}
