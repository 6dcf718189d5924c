/* What osc/rdma does by RDMA. rdma.sh runs this over each network library, and reads from the log
   which accesses the network has done. The argument names one part. */
#include <signal.h>
#include <unistd.h>

#include "osc/window.h"
#include "windows.h"

#define WORLD MPI_COMM_WORLD

enum { RUN = 5000, RUNS = 6, BYTES = 2 * RUN * RUNS };

static unsigned char pattern(int owner, int place)
{
    return (unsigned char)(owner + place % 251);
}

/* The key arrives during the first access, which still goes by messages. */
static void fetch_key(int target, MPI_Win win)
{
    char byte;
    OK(MPI_Get(&byte, 1, MPI_CHAR, target, 0, 1, MPI_CHAR, win));
    OK(MPI_Win_flush(target, win));
}

/* One put of 6 long runs, one get, and one get of short runs that must go by messages. */
static void test_runs(bool created)
{
    static unsigned char given[BYTES], fetched[BYTES];
    window tested = open_window(created, BYTES);
    MPI_Datatype long_runs, short_runs;
    OK(MPI_Type_vector(RUNS, RUN, 2 * RUN, MPI_BYTE, &long_runs));
    OK(MPI_Type_vector(RUN / 2, 1, 2, MPI_BYTE, &short_runs));
    for (int place = 0; place < RUN * RUNS; place++)
        given[place] = pattern(rank, place);
    MPI_Request request;
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, tested.win));
    fetch_key(next, tested.win);
    OK(MPI_Rput(given, RUN * RUNS, MPI_BYTE, next, 0, 1, committed(&long_runs), tested.win,
                &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    memset(given, 0, sizeof given);
    OK(MPI_Win_flush(next, tested.win));
    OK(MPI_Get(fetched, RUN, MPI_BYTE, next, 2L * RUN, RUN, MPI_BYTE, tested.win));
    OK(MPI_Get(fetched + RUN, RUN / 2, MPI_BYTE, next, 0, 1, committed(&short_runs), tested.win));
    OK(MPI_Win_unlock(next, tested.win));
    MPI_Barrier(WORLD);
    const unsigned char *ours = tested.memory;
    for (int place = 0; place < BYTES; place++) {
        int packed = place / (2 * RUN) * RUN + place % RUN;
        EXPECT_EQUAL(ours[place], place / RUN % 2 ? 0 : pattern(previous, packed));
    }
    for (int place = 0; place < RUN + RUN / 2; place++)
        EXPECT_EQUAL(fetched[place], pattern(rank, place < RUN ? RUN + place : 2 * (place - RUN)));
    MPI_Type_free(&long_runs);
    MPI_Type_free(&short_runs);
    close_window(&tested);
}

/* Read-only memory, which UCX cannot register over verbs, and a rank that exposes nothing. */
static void test_constants(void)
{
    static const int table[BYTES] = {[0] = 3, [BYTES - 1] = 4};
    window tested = open_window(false, rank ? 0 : sizeof table);
    if (rank == size - 1) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, tested.win));
        fetch_key(0, tested.win);
        OK(MPI_Put(table, BYTES, MPI_INT, 0, 0, BYTES, MPI_INT, tested.win));
        OK(MPI_Win_unlock(0, tested.win));
    }
    MPI_Barrier(WORLD);
    EXPECT(rank || memcmp(tested.memory, table, sizeof table) == 0);
    close_window(&tested);
}

typedef struct __attribute__((packed)) counters {
    long tickets, ordered, strided[4];
    double sum;
    int narrow;
    long unaligned;
} counters;

#define AT(field) 0, offsetof(counters, field)

/* Adds one to each counter of rank 0, and gives the sum of two tickets. */
static long count(MPI_Datatype strided, MPI_Win win)
{
    static const long ones[] = {1, 1};
    static const double one = 1;
    static const int narrow_one = 1;
    long first, second, guess;
    OK(MPI_Fetch_and_op(ones, &first, MPI_LONG, AT(tickets), MPI_SUM, win));
    OK(MPI_Accumulate(ones, 2, MPI_LONG, AT(strided), 1, strided, MPI_SUM, win));
    OK(MPI_Accumulate(&one, 1, MPI_DOUBLE, AT(sum), 1, MPI_DOUBLE, MPI_SUM, win));
    OK(MPI_Accumulate(&narrow_one, 1, MPI_INT, AT(narrow), 1, MPI_INT, MPI_SUM, win));
    OK(MPI_Accumulate(ones, 1, MPI_LONG, AT(unaligned), 1, MPI_LONG, MPI_SUM, win));
    OK(MPI_Win_flush(0, win));
    second = first;
    do {
        guess = second;
        long wanted = guess + 1;
        OK(MPI_Compare_and_swap(&wanted, &guess, &second, MPI_LONG, AT(tickets), win));
        OK(MPI_Win_flush(0, win));
    } while (second != guess);
    return first + second;
}

static void check_order(MPI_Win win)
{
    const long values[] = {6, 7, 50};
    long seen[2];
    MPI_Request request;
    OK(MPI_Accumulate(&values[0], 1, MPI_LONG, AT(ordered), 1, MPI_LONG, MPI_REPLACE, win));
    OK(MPI_Accumulate(&values[1], 1, MPI_LONG, AT(ordered), 1, MPI_LONG, MPI_PROD, win));
    OK(MPI_Fetch_and_op(&values[2], &seen[0], MPI_LONG, AT(ordered), MPI_MAX, win));
    OK(MPI_Rget_accumulate(NULL, 0, MPI_LONG, &seen[1], 1, MPI_LONG, AT(ordered), 1, MPI_LONG,
                           MPI_NO_OP, win, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Win_flush(0, win));
    EXPECT(seen[0] == 42 && seen[1] == 50);
}

/* All ranks, rank 0 and its neighbours on the node included, update rank 0's counters. */
static void test_atomics(void)
{
    enum { ROUNDS = 20 };
    counters *ours;
    MPI_Info info;
    MPI_Win win;
    MPI_Datatype strided;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_accumulate_granularity", "8"));
    OK(MPI_Win_allocate(rank ? 0 : sizeof *ours, 1, info, WORLD, &ours, &win));
    OK(MPI_Type_vector(2, 1, 2, MPI_LONG, &strided));
    OK(MPI_Type_commit(&strided));
    if (rank == 0)
        *ours = (counters){0};
    MPI_Barrier(WORLD);
    long sum = 0, total = (long)ROUNDS * size;
    OK(MPI_Win_lock_all(0, win));
    for (int round = 0; round < ROUNDS; round++)
        sum += count(strided, win);
    if (rank == size - 1)
        check_order(win);
    OK(MPI_Win_unlock_all(win));
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, WORLD);
    EXPECT_EQUAL(sum, total * (2 * total - 1));
    if (rank == 0) {
        counters wanted = {2 * total, 50, {total, 0, total, 0}, (double)total, (int)total, total};
        EXPECT(memcmp((char *)ours, (char *)&wanted, sizeof wanted) == 0);
    }
    MPI_Type_free(&strided);
    MPI_Info_free(&info);
    OK(MPI_Win_free(&win));
}

/* Only a network that needs nothing of the target's processor passes this. */
static void test_stopped_target(void)
{
    window tested = open_window(true, sizeof(int));
    int process = getpid(), found = 0;
    MPI_Bcast(&process, 1, MPI_INT, 1, WORLD);
    if (rank == 0) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, tested.win));
        fetch_key(1, tested.win);
        EXPECT(kill(process, SIGSTOP) == 0);
        OK(MPI_Put(&size, 1, MPI_INT, 1, 0, 1, MPI_INT, tested.win));
        OK(MPI_Win_flush(1, tested.win));
        OK(MPI_Get(&found, 1, MPI_INT, 1, 0, 1, MPI_INT, tested.win));
        OK(MPI_Win_flush(1, tested.win));
        EXPECT(kill(process, SIGCONT) == 0);
        OK(MPI_Win_unlock(1, tested.win));
        EXPECT_EQUAL(found, size);
    }
    close_window(&tested);
}

/* Between nodes, a window of equal parts knows only the ranks that it has accessed. In the standard
   ABI, Weft's handle is the address of its object. */
static void test_no_table_by_rank(void)
{
    window tested = open_window(false, sizeof(int));
    OK(MPI_Win_lock_all(0, tested.win));
    OK(MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, tested.win));
    EXPECT_FAILURE(MPI_Put(&rank, 1, MPI_INT, next, 1, 1, MPI_INT, tested.win), MPI_ERR_RMA_RANGE,
                   "has 4 bytes");
    OK(MPI_Win_unlock_all(tested.win));
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(*(int *)tested.memory, previous);
    const weft_win *inside = (const weft_win *)tested.win;
    EXPECT(!inside->on_one_node && !inside->parts && !inside->direct_targets);
    EXPECT(!weft_table_find(&inside->target_table, 0, previous));
    EXPECT(weft_table_find(&inside->target_table, 0, next));
    close_window(&tested);
}

static void leave_window_open(void)
{
    window tested = open_window(false, sizeof(int));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, tested.win));
    fetch_key(next, tested.win);
    OK(MPI_Win_unlock(next, tested.win));
}

int main(int argc, char **argv)
{
    start_in_ring();
    EXPECT(argc == 2 && size > 2);
    if (strcmp(argv[1], "transfers") == 0) {
        test_runs(false);
        test_runs(true);
        test_constants();
        leave_window_open();
    } else if (strcmp(argv[1], "atomics") == 0) {
        test_atomics();
    } else if (strcmp(argv[1], "stopped") == 0) {
        test_stopped_target();
    } else {
        EXPECT(strcmp(argv[1], "two_nodes") == 0);
        test_no_table_by_rank();
    }
    return MPI_Finalize();
}
