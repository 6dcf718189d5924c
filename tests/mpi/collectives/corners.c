/* What random collectives do not reach: neighbours, floating-point bits, lifetimes and errors. */
// run: -n 1
// run: -n 2
// run: -n 3
// run: -n 6
// run: -n 6 --mca coll ^sm
// run: -n 7 --mca coll_sm_flat_ranks 3 --mca coll_sm_radix 3
#include <stddef.h>
#include <unistd.h>

#include "forms.h"

enum { DEGREE = 4, LONG_LIVED = 40 };

/* So that components which wait for a communicator to prove long-lived serve it. */
static MPI_Comm long_lived(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < LONG_LIVED; i++)
        MPI_Barrier(comm);
    return comm;
}

#define EXCHANGE(name, suffix, ...)                                                                \
    IN_FORM(form, &request, MPI_Neighbor_##name##suffix, MPI_Ineighbor_##name##suffix,             \
            MPI_Neighbor_##name##_init##suffix, __VA_ARGS__, comm)

#define EXCHANGE_ANY(suffix, count_type, displacement_type)                                        \
    const count_type ones[DEGREE] = {1, 1, 1, 1};                                                  \
    const displacement_type places[DEGREE] = {0, 1, 2, 3};                                         \
    if (variant == 0)                                                                              \
        EXCHANGE(allgather, suffix, out, 1, MPI_INT, in, 1, MPI_INT);                              \
    else if (variant == 1)                                                                         \
        EXCHANGE(allgatherv, suffix, out, 1, MPI_INT, in, ones, places, MPI_INT);                  \
    else if (variant == 2)                                                                         \
        EXCHANGE(alltoall, suffix, out, 1, MPI_INT, in, 1, MPI_INT);                               \
    else if (variant == 3)                                                                         \
        EXCHANGE(alltoallv, suffix, out, ones, places, MPI_INT, in, ones, places, MPI_INT);        \
    else                                                                                           \
        EXCHANGE(alltoallw, suffix, out, ones, bytes, types, in, ones, bytes, types)

static void exchange(MPI_Comm comm, int variant, int form, bool large, const int *out, int *in)
{
    const MPI_Aint bytes[DEGREE] = {0, sizeof(int), 2 * sizeof(int), 3 * sizeof(int)};
    const MPI_Datatype types[DEGREE] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Request request = MPI_REQUEST_NULL;
    if (large) {
        EXCHANGE_ANY(_c, MPI_Count, MPI_Aint);
    } else {
        EXCHANGE_ANY(, int, int);
    }
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

/* Block b comes from `sources[b]`, which in an alltoall sends it from `blocks[b]`. */
static void expect_from_neighbours(MPI_Comm comm, const int *sources, const int *blocks)
{
    for (int way = 0; way < 5 * FORMS * 2; way++) {
        int variant = way % 5, out[DEGREE], in[DEGREE] = {-1, -1, -1, -1};
        for (int block = 0; block < DEGREE; block++)
            out[block] = rank * DEGREE + block;
        exchange(comm, variant, way / 5 % FORMS, way / 5 / FORMS, out, in);
        for (int block = 0; block < DEGREE; block++)
            EXPECT_EQUAL(in[block],
                         sources[block] == MPI_PROC_NULL
                             ? -1
                             : sources[block] * DEGREE + (variant < 2 ? 0 : blocks[block]));
    }
    MPI_Comm_free(&comm);
}

/* In a periodic dimension of one or two, both neighbours are the same rank. */
static void test_cartesian_neighbours(void)
{
    for (int periodic = 0; periodic < 2; periodic++) {
        int dims[2] = {0, 0}, sources[DEGREE];
        MPI_Comm grid;
        MPI_Dims_create(size, 2, dims);
        MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){periodic, true}, false, &grid);
        MPI_Cart_shift(grid, 0, 1, &sources[0], &sources[1]);
        MPI_Cart_shift(grid, 1, 1, &sources[2], &sources[3]);
        expect_from_neighbours(grid, sources, (int[]){1, 0, 3, 2});
    }
}

/* Edges that repeat match in order. */
static void test_graph_neighbours(void)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int sources[DEGREE] = {previous, previous, rank, MPI_PROC_NULL};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, sources, MPI_UNWEIGHTED, 3,
                                   (int[]){next, next, rank}, MPI_UNWEIGHTED, MPI_INFO_NULL, false,
                                   &graph);
    expect_from_neighbours(graph, sources, (int[]){0, 1, 2, 3});
}

static double operand(int member, int item)
{
    uint64_t seed = (uint64_t)member * 1000003 + (uint64_t)item;
    random_below(&seed, 2);
    return 1.0 / (double)(1 + random_below(&seed, 1000)) * (double)(1 << random_below(&seed, 30));
}

/* The grouping that the manual promises. */
static double grouped_sum(int first, int count, int item)
{
    if (count == 1)
        return operand(first, item);
    int power = 1;
    while (2 * power <= count)
        power *= 2;
    int left = count - power / 2 < power ? count - power / 2 : power;
    return grouped_sum(first, left, item) + grouped_sum(first + left, count - left, item);
}

static void test_same_bits(MPI_Comm comm)
{
    for (int share = 1; share < 30000; share *= 12) {
        int count = share * size;
        double *out = allocate(5 * (size_t)count * sizeof *out), *in = out + count;
        for (int item = 0; item < count; item++)
            out[item] = operand(rank, item);
        MPI_Request request;
        MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm, &request);
        MPI_Allreduce(out, in + count, count, MPI_DOUBLE, MPI_SUM, comm);
        MPI_Reduce(out, in + 2 * count, count, MPI_DOUBLE, MPI_SUM, size - 1, comm);
        MPI_Reduce_scatter_block(out, in + 3 * count, share, MPI_DOUBLE, MPI_SUM, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int item = 0; item < count; item++) {
            double sum = grouped_sum(0, size, item);
            EXPECT(in[item] == sum && in[count + item] == sum);
            EXPECT(rank != size - 1 || in[2 * count + item] == sum);
            EXPECT(item / share != rank || in[3 * count + item % share] == sum);
        }
        free(out);
    }
}

static void test_many_in_flight(MPI_Comm comm)
{
    enum { CALLS = 300 };
    int values[CALLS];
    MPI_Request requests[CALLS];
    for (int i = 0; i < CALLS; i++) {
        values[i] = i + rank;
        if (i % 3 == 0)
            MPI_Ibcast(&values[i], 1, MPI_INT, size - 1, comm, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, comm, &requests[i]);
    }
    MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < CALLS; i++)
        EXPECT_EQUAL(values[i], i + size - 1);
}

/* The others join only once rank 0 has started all its calls, past the point of set-up. */
static void test_nonblocking_calls_never_wait(void)
{
    MPI_Comm comm;
    MPI_Request requests[LONG_LIVED];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank != 0)
        MPI_Bcast(NULL, 0, MPI_INT, 0, MPI_COMM_WORLD);
    for (int i = 0; i < LONG_LIVED; i++)
        MPI_Ibarrier(comm, &requests[i]);
    if (rank == 0) {
        int done;
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(done, size == 1);
        MPI_Bcast(NULL, 0, MPI_INT, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(comm);
    MPI_Waitall(LONG_LIVED, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
}

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static _Thread_local bool is_main_thread;

static void add_on_main_thread(void *in, void *inout, int *count, MPI_Datatype *type)
{
    EXPECT(is_main_thread);
    add_pairs(in, inout, count, type);
}

/* Rank 0's operands arrive while it computes, so the progress thread receives them. */
static void test_operator_waits_for_program(MPI_Comm comm)
{
    MPI_Op op;
    MPI_Request request;
    int values[2] = {1, 2};
    is_main_thread = true;
    MPI_Op_create(add_on_main_thread, true, &op);
    usleep(rank == 0 ? 0 : 5000);
    MPI_Iallreduce(MPI_IN_PLACE, values, 1, MPI_2INT, op, comm, &request);
    usleep(50000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(values[0] == size && values[1] == 2 * size);
    MPI_Op_free(&op);
}

/* The set-up of coll/sm does not change the bits of a scan. */
static void test_scan_bits(MPI_Comm comm)
{
    double out = operand(rank, 0), direct, planned;
    MPI_Request request;
    MPI_Scan(&out, &direct, 1, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Scan_init(&out, &planned, 1, MPI_DOUBLE, MPI_SUM, comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    EXPECT(direct == planned);
}

static void test_objects_freed_early(void)
{
    MPI_Comm comm = long_lived();
    MPI_Datatype pair;
    MPI_Op op;
    MPI_Request requests[2];
    int values[2] = {1, rank};
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_pairs, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, values, 1, pair, op, comm, &requests[0]);
    MPI_Ibarrier(comm, &requests[1]);
    MPI_Type_free(&pair);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(values[0] == size && values[1] == size * (size - 1) / 2);
}

static void test_pairs_and_bottom(MPI_Comm comm)
{
    struct {
        double value;
        int owner;
    } best = {rank % 2, rank};
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
    EXPECT_EQUAL(best.owner, size > 1);

    MPI_Aint address;
    MPI_Datatype absolute;
    volatile int value = rank;
    MPI_Get_address((int *)&value, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Bcast(MPI_BOTTOM, 1, absolute, size - 1, comm);
    EXPECT_EQUAL(value, size - 1);
    MPI_Type_free(&absolute);
}

enum { ROWS = 3 };

static void add_columns(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int row = 0; row < ROWS; row++)
        for (int at = row * (size + 2); at < row * (size + 2) + *count; at++)
            ((int *)inout)[at] += ((int *)in)[at];
}

/* The columns of a matrix interleave, so that a longer array of them would overlap itself. */
static void test_columns(MPI_Comm comm)
{
    int width = size + 2, matrix[ROWS * width], result[ROWS * width], counts[size];
    MPI_Datatype strided, column;
    MPI_Op op;
    MPI_Type_vector(ROWS, 1, width, MPI_INT, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(int), &column);
    MPI_Type_commit(&column);
    MPI_Op_create(add_columns, true, &op);
    for (int at = 0; at < ROWS * width; at++)
        matrix[at] = at << rank;
    for (int member = 0; member < size; member++)
        counts[member] = member == 0 ? 3 : 1;
    MPI_Reduce_scatter(matrix, result, counts, column, op, comm);
    for (int row = 0; row < ROWS; row++)
        for (int at = row * width; at < row * width + counts[rank]; at++)
            EXPECT_EQUAL(result[at], (at + (rank ? rank + 2 : 0)) * ((1 << size) - 1));
    MPI_Op_free(&op);
    MPI_Type_free(&column);
    MPI_Type_free(&strided);
}

typedef struct record {
    char before[100];
    int value;
    char after[100];
} record;

static void keep_largest_record(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        if (((record *)in)[i].value > ((record *)inout)[i].value)
            ((record *)inout)[i] = ((record *)in)[i];
}

/* An operator may assign whole structs, of which the datatype covers only a part. */
static void test_whole_structs(MPI_Comm comm)
{
    record records[40] = {0};
    MPI_Datatype field, type;
    MPI_Op op;
    MPI_Type_create_hindexed_block(1, 1, &(MPI_Aint){offsetof(record, value)}, MPI_INT, &field);
    MPI_Type_create_resized(field, 0, sizeof(record), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(keep_largest_record, true, &op);
    for (int i = 0; i < LENGTH(records); i++)
        records[i].value = size - rank + i;
    MPI_Allreduce(MPI_IN_PLACE, records, LENGTH(records), type, op, comm);
    for (int i = 0; i < LENGTH(records); i++)
        EXPECT_EQUAL(records[i].value, size + i);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&field);
}

/* Each error leaves the communicator fit for use. */
static void test_errors(MPI_Comm comm)
{
    int values[4] = {0};
    double real = 0;
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, &real, 1, MPI_DOUBLE, MPI_BAND, comm), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_REPLACE, comm), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Bcast(values, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Neighbor_alltoall(values, 1, MPI_INT, values + 2, 1, MPI_INT, comm),
                 MPI_ERR_TOPOLOGY);
    for (int count = 1; count <= 3; count += 2) {
        bool differs = rank == size - 1 && size == 2 && !is_checked();
        EXPECT_ERROR(MPI_Bcast(values, differs ? count : 2, MPI_INT, 0, comm),
                     !differs     ? MPI_SUCCESS
                     : count == 1 ? MPI_ERR_TRUNCATE
                                  : MPI_ERR_NOT_SAME);
    }
    values[0] = 1;
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm);
    EXPECT_EQUAL(values[0], size);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    test_cartesian_neighbours();
    test_graph_neighbours();
    test_nonblocking_calls_never_wait();
    test_objects_freed_early();
    MPI_Comm comm = long_lived();
    test_same_bits(comm);
    test_scan_bits(comm);
    test_operator_waits_for_program(comm);
    test_many_in_flight(comm);
    test_pairs_and_bottom(comm);
    test_columns(comm);
    test_whole_structs(comm);
    test_errors(comm);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
