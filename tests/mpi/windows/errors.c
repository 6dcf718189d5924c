/* Mistakes with windows give their own error classes, and touch no memory. */
// run: -n 2
// run: -n 2 --mca osc p2p
#include "windows.h"

enum { WORDS = 8, CALLS = 8 };

typedef struct access {
    int count, target;
    MPI_Aint offset;
    int target_count;
    MPI_Datatype type;
    MPI_Win win;
} access;

static const int ones[2 * WORDS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
static int results[2 * WORDS];

static int attempt(int call, access given)
{
    MPI_Request request = MPI_REQUEST_NULL;
#define ORIGIN ones, given.count, given.type
#define RESULT results, given.count, given.type
#define TARGET given.target, given.offset, given.target_count, given.type
    int code = call == 0   ? MPI_Put(ORIGIN, TARGET, given.win)
               : call == 1 ? MPI_Get(RESULT, TARGET, given.win)
               : call == 2 ? MPI_Accumulate(ORIGIN, TARGET, MPI_SUM, given.win)
               : call == 3 ? MPI_Get_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, given.win)
               : call == 4 ? MPI_Rput(ORIGIN, TARGET, given.win, &request)
               : call == 5 ? MPI_Rget(RESULT, TARGET, given.win, &request)
               : call == 6
                   ? MPI_Raccumulate(ORIGIN, TARGET, MPI_SUM, given.win, &request)
                   : MPI_Rget_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, given.win, &request);
    EXPECT(request == MPI_REQUEST_NULL);
    return code;
}

static void expect_refusal(access given, int class, const char *words)
{
    for (int call = 0; call < CALLS; call++)
        EXPECT_FAILURE(attempt(call, given), class, words);
    if (given.count != 1 || given.target_count != 1 || given.type != MPI_INT)
        return;
    EXPECT_FAILURE(
        MPI_Fetch_and_op(ones, results, MPI_INT, given.target, given.offset, MPI_SUM, given.win),
        class, words);
    EXPECT_FAILURE(MPI_Compare_and_swap(ones, results + 1, results, MPI_INT, given.target,
                                        given.offset, given.win),
                   class, words);
}

static void check_arguments(MPI_Win win)
{
    MPI_Datatype loose, backward;
    OK(MPI_Type_contiguous(1, MPI_INT, &loose));
    OK(MPI_Type_vector(2, 1, -2, MPI_INT, &backward));
    expect_refusal((access){1, next, 0, 1, MPI_INT, MPI_WIN_NULL}, MPI_ERR_WIN, "win");
    expect_refusal((access){1, next, 0, 1, MPI_DATATYPE_NULL, win}, MPI_ERR_TYPE, "datatype");
    expect_refusal((access){1, next, 0, 1, loose, win}, MPI_ERR_TYPE, "commit");
    expect_refusal((access){-1, next, 0, 1, MPI_INT, win}, MPI_ERR_COUNT, "-1");
    expect_refusal((access){1, next, 0, -1, MPI_INT, win}, MPI_ERR_COUNT, "target_count");
    expect_refusal((access){1, size, 0, 1, MPI_INT, win}, MPI_ERR_RANK, "ranks 0 to 1");
    expect_refusal((access){1, MPI_ANY_SOURCE, 0, 1, MPI_INT, win}, MPI_ERR_RANK, "");
    expect_refusal((access){1, next, 29, 1, MPI_INT, win}, MPI_ERR_RMA_RANGE, "bytes 29 to 32");
    expect_refusal((access){1, next, -1, 1, MPI_INT, win}, MPI_ERR_RMA_RANGE, "bytes -1 to 2");
    expect_refusal((access){9, next, 0, 9, MPI_INT, win}, MPI_ERR_RMA_RANGE, "has 32 bytes");
    expect_refusal((access){1, next, INT64_MAX, 1, MPI_INT, win}, MPI_ERR_RMA_RANGE, "");
    expect_refusal((access){1, next, 4, 1, committed(&backward), win}, MPI_ERR_RMA_RANGE,
                   "bytes -4 to 7");
    for (int call = 0; call < CALLS; call++) {
        bool only_fetches = call % 4 == 1;
        EXPECT_FAILURE(
            attempt(call, (access){3 - only_fetches, next, 0, 2 + only_fetches, MPI_INT, win}),
            MPI_ERR_TRUNCATE, "12 bytes");
    }
    OK(MPI_Type_free(&loose));
    OK(MPI_Type_free(&backward));
}

static void never_runs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    EXPECT(false);
}

static void check_operators(MPI_Win win)
{
    MPI_Op own;
    MPI_Datatype mixed, two;
    OK(MPI_Op_create(never_runs, 1, &own));
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                              (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed));
    OK(MPI_Type_contiguous(2, MPI_INT, &two));
    const MPI_Op wrong[] = {own, MPI_OP_NULL, MPI_MAXLOC, MPI_NO_OP};
    for (int which = 0; which < LENGTH(wrong); which++)
        EXPECT_ERROR(MPI_Accumulate(ones, 1, MPI_INT, next, 0, 1, MPI_INT, wrong[which], win),
                     MPI_ERR_OP);
    EXPECT_ERROR(MPI_Fetch_and_op(ones, results, MPI_INT, next, 0, own, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Fetch_and_op(ones, results, MPI_FLOAT, next, 0, MPI_BOR, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Fetch_and_op(ones, results, committed(&two), next, 0, MPI_SUM, win),
                 MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Compare_and_swap(ones, results + 1, results, MPI_FLOAT, next, 0, win),
                 MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Accumulate(ones, 1, MPI_FLOAT, next, 0, 1, MPI_INT, MPI_SUM, win),
                 MPI_ERR_TYPE);
    committed(&mixed);
    EXPECT_ERROR(MPI_Accumulate(ones, 1, mixed, next, 0, 1, mixed, MPI_REPLACE, win), MPI_ERR_TYPE);
    OK(MPI_Op_free(&own));
    OK(MPI_Type_free(&mixed));
    OK(MPI_Type_free(&two));
}

#define OUT_OF_TURN(call) EXPECT_ERROR(call, MPI_ERR_RMA_SYNC)

static void check_outside_epochs(MPI_Win win)
{
    expect_refusal((access){1, next, 0, 1, MPI_INT, win}, MPI_ERR_RMA_SYNC, "no epoch");
    OUT_OF_TURN(MPI_Win_unlock(next, win));
    OUT_OF_TURN(MPI_Win_unlock_all(win));
    OUT_OF_TURN(MPI_Win_flush(next, win));
    OUT_OF_TURN(MPI_Win_flush_local(next, win));
    OUT_OF_TURN(MPI_Win_flush_all(win));
    OUT_OF_TURN(MPI_Win_flush_local_all(win));
    OUT_OF_TURN(MPI_Win_complete(win));
    OUT_OF_TURN(MPI_Win_wait(win));
    OUT_OF_TURN(MPI_Win_test(win, &(int){0}));
    EXPECT_ERROR(MPI_Win_lock(-7, next, 0, win), MPI_ERR_LOCKTYPE);
    EXPECT_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    EXPECT_ERROR(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT);
    EXPECT_ERROR(MPI_Win_attach(win, results, 4), MPI_ERR_RMA_FLAVOR);
}

static void expect_no_other_epoch(MPI_Win win)
{
    OUT_OF_TURN(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
    OUT_OF_TURN(MPI_Win_lock_all(0, win));
    OUT_OF_TURN(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    OUT_OF_TURN(MPI_Win_fence(0, win));
    OUT_OF_TURN(MPI_Win_free(&win));
}

static void check_inside_epochs(MPI_Win win)
{
    OK(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
    expect_no_other_epoch(win);
    expect_refusal((access){1, next, 0, 1, MPI_INT, win}, MPI_ERR_RMA_SYNC, "not that one");
    OUT_OF_TURN(MPI_Win_unlock_all(win));
    OK(MPI_Win_unlock(rank, win));

    OK(MPI_Win_lock_all(0, win));
    expect_no_other_epoch(win);
    OUT_OF_TURN(MPI_Win_unlock(next, win));
    check_arguments(win);
    check_operators(win);
    OK(MPI_Win_unlock_all(win));
    MPI_Barrier(MPI_COMM_WORLD);

    OK(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    expect_no_other_epoch(win);
    OUT_OF_TURN(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    expect_refusal((access){1, next, 0, 1, MPI_INT, win}, MPI_ERR_RMA_SYNC, "not in the group");
    OK(MPI_Win_complete(win));
    OK(MPI_Win_wait(win));

    OK(MPI_Win_fence(0, win));
    OK(MPI_Get(results, 1, MPI_INT, next, 0, 1, MPI_INT, win));
    OUT_OF_TURN(MPI_Win_lock_all(0, win));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    expect_refusal((access){1, next, 0, 1, MPI_INT, win}, MPI_ERR_RMA_SYNC, "no epoch");
}

static void test_accesses(bool created)
{
    window tested = open_window(created, WORDS * sizeof(int));
    check_outside_epochs(tested.win);
    check_inside_epochs(tested.win);
    for (int word = 0; word < WORDS; word++)
        EXPECT(((int *)tested.memory)[word] == 0 && results[word] == 0);
    MPI_Win freed = tested.win;
    close_window(&tested);
    EXPECT_ERROR(MPI_Win_fence(0, freed), MPI_ERR_WIN);
}

/* One rank's mistake fails the call on all. */
static void test_constructors(void)
{
    MPI_Win win;
    void *base;
    EXPECT_ERROR(MPI_Win_create(results, rank ? -1 : 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                 MPI_ERR_SIZE);
    EXPECT_ERROR(MPI_Win_create(results, 4, rank, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                 MPI_ERR_DISP);
    EXPECT_ERROR(
        MPI_Win_allocate((MPI_Aint)rank << 60, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
        MPI_ERR_NO_MEM);
    EXPECT_ERROR(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_NULL, &win), MPI_ERR_COMM);
}

/* The error of an access to memory that is not attached may come only with a synchronisation. */
static void test_dynamic(void)
{
    int memory[4] = {0};
    MPI_Win win;
    MPI_Aint addresses[2];
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    OK(MPI_Win_attach(win, memory, 8));
    EXPECT_FAILURE(MPI_Win_attach(win, memory + 1, 8), MPI_ERR_RMA_ATTACH, "overlap");
    EXPECT_ERROR(MPI_Win_detach(win, memory + 1), MPI_ERR_BASE);
    EXPECT_ERROR(MPI_Win_shared_query(win, 0, addresses, &(int){0}, &(void *){0}),
                 MPI_ERR_RMA_FLAVOR);
    OK(MPI_Get_address(memory, &addresses[rank]));
    OK(MPI_Allgather(MPI_IN_PLACE, 0, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD));

    OK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win));
    int code = MPI_Get(results, 3, MPI_INT, next, addresses[next], 3, MPI_INT, win);
    int unlocked = MPI_Win_unlock(next, win);
    EXPECT_FAILURE(code ? code : unlocked, MPI_ERR_RMA_RANGE, "has 8 bytes");

    /* Even so, the window goes. */
    OK(MPI_Win_fence(0, win));
    code = rank ? MPI_Put(ones, 3, MPI_INT, next, addresses[next], 3, MPI_INT, win) : MPI_SUCCESS;
    int freed = MPI_Win_free(&win);
    EXPECT_ERROR(code ? code : freed, rank ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
    EXPECT(win == MPI_WIN_NULL && memory[0] == 0);
}

int main(void)
{
    start_in_ring();
    test_accesses(false);
    test_accesses(true);
    test_constructors();
    test_dynamic();
    return MPI_Finalize();
}
