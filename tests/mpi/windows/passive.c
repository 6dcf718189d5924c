/* A target may stay outside MPI, and one who waits for a lock sleeps. */
// run: -n 2 -- absent
// run: -n 2 --mca wait_spin_us 0 --mca wait_yield_us 0 -- absent
// run: -n 2 --mca osc p2p
#include <unistd.h>

#include "windows.h"

/* Rank 1 makes no call until the last of rank 0's accesses has landed. */
static void test_absent_target(void)
{
    enum { ADDITIONS = 1000 };
    window tested = open_window(false, 2 * sizeof(int));
    volatile int *words = tested.memory;
    for (int one = 1, before, round = 0; rank == 0 && round <= ADDITIONS; round++) {
        OK(MPI_Win_lock(round % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 1, 0, tested.win));
        OK(MPI_Fetch_and_op(&one, &before, MPI_INT, 1, round < ADDITIONS ? 0 : 4, MPI_SUM,
                            tested.win));
        OK(MPI_Win_unlock(1, tested.win));
    }
    while (rank == 1 && !words[1])
        usleep(100);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(words[0], rank * ADDITIONS);
    close_window(&tested);
}

static bool is_asleep(int process)
{
    char path[40], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *facts = fopen(path, "r");
    EXPECT(facts && fscanf(facts, "%*d (%*[^)]) %c", &state) == 1);
    fclose(facts);
    return state == 'S';
}

/* Rank 0 keeps the lock until it has seen rank 1 asleep several times in a row. */
static void test_waiter_sleeps(void)
{
    window tested = open_window(false, sizeof(int));
    int process = getpid(), found = 0;
    if (rank == 0)
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, tested.win));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(&process, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (rank == 0) {
        for (int seen = 0; seen < 10; usleep(1000)) {
            OK(MPI_Win_sync(tested.win));
            seen = is_asleep(process) ? seen + 1 : 0;
        }
        *(int *)tested.memory = 7;
    } else {
        OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, tested.win));
        OK(MPI_Get(&found, 1, MPI_INT, 0, 0, 1, MPI_INT, tested.win));
    }
    OK(MPI_Win_unlock(0, tested.win));
    EXPECT_EQUAL(found, 7 * rank);
    close_window(&tested);
}

/* The same for the program's own memory, where a sleepy origin must not wait for its owner. */
static void test_absent_owner(void)
{
    enum { READS = 2000 };
    window tested = open_window(true, sizeof(int));
    int word = 0;
    OK(MPI_Win_lock_all(0, tested.win));
    for (int round = 0; rank == 0 && round < READS; round++) {
        OK(MPI_Get(&word, 1, MPI_INT, 1, 0, 1, MPI_INT, tested.win));
        OK(MPI_Win_flush(1, tested.win));
    }
    if (rank == 0)
        OK(MPI_Put(&size, 1, MPI_INT, 1, 0, 1, MPI_INT, tested.win));
    while (rank == 1 && !*(volatile int *)tested.memory)
        usleep(100);
    OK(MPI_Win_unlock_all(tested.win));
    EXPECT_EQUAL(word, 0);
    close_window(&tested);
}

/* Rank 0 only ever accesses itself, and seldom, until it sees rank 1's addition. */
static void test_busy_target(void)
{
    window tested = open_window(true, sizeof(int));
    int seen = 0, turns = 0;
    OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, tested.win));
    for (; !seen; usleep(10000), turns++) {
        OK(MPI_Fetch_and_op(&rank, &seen, MPI_INT, 0, 0, MPI_SUM, tested.win));
        OK(MPI_Win_flush(0, tested.win));
    }
    EXPECT(turns < 200);
    OK(MPI_Win_unlock_all(tested.win));
    close_window(&tested);
}

int main(int argc, char **argv)
{
    start_in_ring();
    if (argc == 2 && strcmp(argv[1], "absent") == 0) {
        test_absent_target();
        test_absent_owner();
    }
    test_busy_target();
    test_waiter_sleeps();
    return MPI_Finalize();
}
