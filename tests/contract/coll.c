/* The contract of a coll component, as a plain MPI program: coll NAME. A component may decline any
   call, which coll/p2p then serves, but it must serve some. */
// run: -n 1 --mca coll p2p -- p2p
// run: -n 3 --mca coll p2p --mca coll_base_attach_after 0 -- p2p
// run: -n 2 --mca coll_base_attach_after 0 -- sm
// run: -n 4 --mca coll_base_attach_after 0 -- sm
// run: -n 5 --mca coll_base_attach_after 0 --mca coll_sm_flat_ranks 2 --mca coll_sm_radix 3 -- sm
#include "mpi/collectives/reference.h"
#include "rules.h"

#include <mpi.h>

enum { BATCHES = 24, MANY = 300 };

static MPI_Comm comm;

static void on_error(MPI_Comm *failed, int *code, ...)
{
    (void)failed;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*code, text, &(int){0});
    require(false, "a call failed: %s", text);
}

/* With messages, since the collectives are under test. */
static void synchronise(void)
{
    for (int distance = 1; distance < size; distance *= 2)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + distance) % size, 0, NULL, 0, MPI_INT,
                     (rank + size - distance) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void check_calls(int first, int last, const char *shape, bool overlap)
{
    start_reference((uint64_t)first + 1, shape);
    for (int batch = 0; batch < BATCHES * (overlap ? 1 : last - first + 1); batch++) {
        const char *fault = run_batch(first, last, overlap);
        require(!fault, "%s", fault ? fault : "");
        note_progress();
    }
    end_reference();
}

static void rooted_calls_deliver(void)
{
    check_calls(BCAST, SCATTERV, "", false);
}

static void exchanges_deliver(void)
{
    check_calls(ALLGATHER, ALLTOALLW, "", false);
}

static void reductions_keep_rank_order(void)
{
    check_calls(REDUCE, EXSCAN, "", false);
}

static void calls_overlap(void)
{
    check_calls(BARRIER, EXSCAN, "", true);
}

static void other_communicators_work(void)
{
    check_calls(BARRIER, EXSCAN, "halves", true);
    if (size > 1)
        check_calls(BARRIER, EXSCAN, "inter", true);
}

/* The late rank gives the others time to leave too early, and to say so. */
static void barrier_waits_for_all(void)
{
    for (int turn = 0; turn < 2 * size; turn++) {
        int late = turn / 2, has_left = false;
        for (int look = 0; rank == late && look < 10 && !has_left; look++) {
            usleep(1000);
            MPI_Iprobe(MPI_ANY_SOURCE, turn, comm, &has_left, MPI_STATUS_IGNORE);
        }
        require(!has_left, "a rank has left before this one entered");
        MPI_Request request = MPI_REQUEST_NULL;
        turn % 2 ? MPI_Ibarrier(comm, &request) : MPI_Barrier(comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank != late)
            MPI_Send(NULL, 0, MPI_INT, late, turn, comm);
        for (int other = 1; rank == late && other < size; other++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, turn, comm, MPI_STATUS_IGNORE);
    }
}

static void neighbours_get_their_blocks(void)
{
    MPI_Comm ring;
    MPI_Cart_create(comm, 1, &size, (int[]){true}, false, &ring);
    MPI_Barrier(ring);
    for (int round = 0; round < 4; round++) {
        int out[] = {2 * rank + round, 2 * rank + 1 + round}, in[2];
        MPI_Request request = MPI_REQUEST_NULL;
        round % 2 ? MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring, &request)
                  : MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require_equal(in[0], (rank + size - 1) % size * 2 + 1 + round, "the block from the left");
        require_equal(in[1], (rank + 1) % size * 2 + round, "the block from the right");
    }
    MPI_Comm_free(&ring);
}

static double operand(int member, int item)
{
    return (double)(1 << (member * 7 + item) % 30) / (member * 13 + item + 3);
}

/* As weft_coll_left_size says. */
static double grouped_sum(int first, int count, int item)
{
    if (count == 1)
        return operand(first, item);
    int power = 1 << (31 - __builtin_clz((unsigned)count));
    int left = count - power / 2 < power ? count - power / 2 : power;
    return grouped_sum(first, left, item) + grouped_sum(first + left, count - left, item);
}

static void sums_have_the_same_bits(void)
{
    static double out[20000], in[20000];
    for (int count = 2; count <= 20000; count *= 10) {
        for (int item = 0; item < count; item++)
            out[item] = operand(rank, item);
        MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
        for (int item = 0; item < count; item++)
            require(in[item] == grouped_sum(0, size, item), "item %d of %d is %a, and should be %a",
                    item, count, in[item], grouped_sum(0, size, item));
    }
}

/* The last rank is late, so the others run ahead until their buffers are full. */
static void running_ahead_loses_nothing(void)
{
    for (int turn = 0; turn < 4; turn++) {
        int values[100], sums[100], count = turn % 2 ? 100 : 1, last = size - 1;
        if (rank == last)
            usleep(10000);
        for (int round = 0; round < MANY; round++) {
            for (int i = 0; i < count; i++)
                values[i] = turn < 2 && rank > 0 ? -1 : round;
            if (turn < 2)
                MPI_Bcast(values, count, MPI_INT, 0, comm);
            else
                MPI_Reduce(values, sums, count, MPI_INT, MPI_SUM, last, comm);
            require_equal(values[count - 1], round, "the last value");
            if (turn >= 2 && rank == last)
                require_equal(sums[count - 1], (long long)round * size, "the last sum");
        }
    }
}

/* The others join only once rank 0 has started all its calls. */
static void start_never_waits(void)
{
    int values[MANY];
    MPI_Request requests[MANY];
    if (rank > 0)
        synchronise();
    for (int i = 0; i < MANY; i++) {
        values[i] = i + rank;
        if (i < MANY / 2)
            MPI_Ibcast(&values[i], 1, MPI_INT, 0, comm, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MIN, comm, &requests[i]);
    }
    if (rank == 0)
        synchronise();
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; i++)
        require_equal(values[i], i, "a result");
}

static void persistent_calls_start_in_any_order(void)
{
    int out[] = {1, 2}, in[2];
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(&out[i], &in[i], 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[i]);
    MPI_Start(&requests[rank % 2]);
    MPI_Start(&requests[1 - rank % 2]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) {
        require_equal(in[i], (long long)out[i] * size, "a sum");
        MPI_Request_free(&requests[i]);
    }
}

/* A call may repeat with the same addresses, whose arrays or datatypes have changed. */
static void changed_arguments_count(void)
{
    int out[] = {rank, -1, rank + 100}, *in = (int *)new_zeroes((int64_t)size * 8);
    int counts[size], places[size];
    for (int round = 0; round < 6; round++) {
        MPI_Datatype type;
        MPI_Request request;
        MPI_Type_create_indexed_block(1, 1, (int[]){round / 2 % 2 * 2}, MPI_INT, &type);
        MPI_Type_commit(&type);
        for (int member = 0; member < size; member++)
            counts[member] = 1, places[member] = 2 * member + round % 2;
        memset(in, 0xff, (size_t)size * 8);
        MPI_Iallgatherv(out, 1, round < 2 ? MPI_INT : type, in, counts, places, MPI_INT, comm,
                        &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
        for (int member = 0; member < size; member++)
            require_equal(in[places[member]], member + round / 2 % 2 * 100, "a block");
    }
    free(in);
}

static void it_has_served_calls(void)
{
    char name[128];
    int index;
    unsigned long long calls = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    snprintf(name, sizeof name, "coll_%s_calls", component);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    require(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS,
            "it is not loaded");
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &(int){0});
    MPI_T_pvar_start(session, handle);
    calls_overlap();
    MPI_T_pvar_read(session, handle, &calls);
    require(calls > 0, "it has declined every call; --explain may tell why");
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static const rule contract[] = {
    {"a barrier ends only once all ranks have entered it", barrier_waits_for_all},
    {"bcast, gather and scatter deliver every block", rooted_calls_deliver},
    {"allgather and alltoall deliver every block", exchanges_deliver},
    {"reductions and scans keep the ranks in order", reductions_keep_rank_order},
    {"a sum is grouped as weft_coll_left_size says", sums_have_the_same_bits},
    {"neighbours get their blocks", neighbours_get_their_blocks},
    {"calls of all forms may be in flight together", calls_overlap},
    {"subgroups and intercommunicators work", other_communicators_work},
    {"a rank that runs ahead overwrites nothing", running_ahead_loses_nothing},
    {"start never waits for another rank", start_never_waits},
    {"persistent calls may start in any order", persistent_calls_start_in_any_order},
    {"a repeated call uses its current arguments", changed_arguments_count},
    {"the component serves some calls", it_has_served_calls},
};

int main(int argc, char **argv)
{
    if (argc != 2)
        return fprintf(stderr, "usage: %s NAME\n", argv[0]), 2;
    framework = "coll";
    component = argv[1];
    MPI_Errhandler handler;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    hold_to("attach succeeds or declines on all ranks");
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    check_rules(contract, sizeof contract / sizeof *contract, synchronise);
    hold_to("detach does not block");
    for (int turn = 0; turn < size; turn++) {
        if (turn == rank)
            MPI_Comm_free(&comm);
        synchronise();
    }
    return MPI_Finalize();
}
