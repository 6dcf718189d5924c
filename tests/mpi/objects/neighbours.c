/* Every neighbourhood collective in every form, on each kind of topology. */
// run: -n 1
// run: -n 2
// run: -n 6
#include "members.h"

enum { MOST = 6, UNTOUCHED = -1 };
enum { ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW, KINDS };
enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

/* Block b comes from rank `from[b]`, which sends it as its block `block[b]`. */
typedef struct layout {
    MPI_Comm comm;
    int count, from[MOST], block[MOST];
} layout;

#define IN_FORM(name, suffix, ...)                                                                 \
    (form == BLOCKING ? MPI_Neighbor_##name##suffix(__VA_ARGS__)                                   \
     : form == NONBLOCKING                                                                         \
         ? MPI_Ineighbor_##name##suffix(__VA_ARGS__, request)                                      \
         : MPI_Neighbor_##name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, request))

static const MPI_Datatype types[MOST] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT, MPI_INT, MPI_INT};
static const MPI_Aint out_bytes[] = {0, 4, 8, 12, 16, 20}, in_bytes[] = {20, 16, 12, 8, 4, 0};

/* The variants with displacements receive in reverse order. */
#define DEFINE_CALLER(caller, suffix, count_type, place_type)                                      \
    static int caller(int kind, int form, const int *out, int *in, MPI_Comm comm,                  \
                      MPI_Request *request)                                                        \
    {                                                                                              \
        static const count_type ones[] = {1, 1, 1, 1, 1, 1};                                       \
        static const place_type up[] = {0, 1, 2, 3, 4, 5}, down[] = {5, 4, 3, 2, 1, 0};            \
        switch (kind) {                                                                            \
        case ALLGATHER:                                                                            \
            return IN_FORM(allgather, suffix, out, 1, MPI_INT, in, 1, MPI_INT, comm);              \
        case ALLGATHERV:                                                                           \
            return IN_FORM(allgatherv, suffix, out, 1, MPI_INT, in, ones, down, MPI_INT, comm);    \
        case ALLTOALL:                                                                             \
            return IN_FORM(alltoall, suffix, out, 1, MPI_INT, in, 1, MPI_INT, comm);               \
        case ALLTOALLV:                                                                            \
            return IN_FORM(alltoallv, suffix, out, ones, up, MPI_INT, in, ones, down, MPI_INT,     \
                           comm);                                                                  \
        default:                                                                                   \
            return IN_FORM(alltoallw, suffix, out, ones, out_bytes, types, in, ones, in_bytes,     \
                           types, comm);                                                           \
        }                                                                                          \
    }
DEFINE_CALLER(call_plain, , int, int)
DEFINE_CALLER(call_large, _c, MPI_Count, MPI_Aint)

static void exchange(const layout *around, int kind, int form, bool large)
{
    int out[MOST], in[MOST];
    MPI_Request request = MPI_REQUEST_NULL;
    for (int block = 0; block < MOST; block++) {
        out[block] = 10 * rank + block;
        in[block] = UNTOUCHED;
    }
    (large ? call_large : call_plain)(kind, form, out, in, around->comm, &request);
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT)
        MPI_Request_free(&request);
    for (int block = 0; block < MOST; block++) {
        int wanted = UNTOUCHED;
        if (block < around->count && around->from[block] != MPI_PROC_NULL)
            wanted = 10 * around->from[block] + (kind >= ALLTOALL ? around->block[block] : 0);
        EXPECT_EQUAL(in[kind == ALLGATHER || kind == ALLTOALL ? block : MOST - 1 - block], wanted);
    }
}

static void exchange_in_every_way(layout around)
{
    for (int way = 0; way < KINDS * FORMS * 2; way++)
        exchange(&around, way % KINDS, way / KINDS % FORMS, way >= KINDS * FORMS);
    MPI_Comm_free(&around.comm);
}

/* In a periodic dimension of one or two ranks, both neighbours are the same. */
static layout grid(int periodic)
{
    layout around = {.count = 6, .block = {1, 0, 3, 2, 5, 4}};
    int dims[3] = {0};
    MPI_Dims_create(size, 3, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, (int[]){periodic, 1, periodic}, 0, &around.comm);
    for (int block = 0; block < around.count; block += 2)
        MPI_Cart_shift(around.comm, block / 2, 1, &around.from[block], &around.from[block + 1]);
    return around;
}

/* Each rank has two edges to the next, and one to itself. */
static layout doubled_ring(void)
{
    int before = (rank + size - 1) % size, after = (rank + 1) % size;
    layout around = {.count = 3, .from = {before, before, rank}, .block = {0, 1, 2}};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, around.from, MPI_UNWEIGHTED, 3,
                                   (int[]){after, after, rank}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &around.comm);
    return around;
}

static layout star(void)
{
    layout around = {.count = rank == 0 ? size - 1 : 1, .block = {rank == 0 ? 0 : rank - 1}};
    int index[MOST], edges[2 * MOST] = {0};
    for (int node = 0; node < size; node++) {
        index[node] = size - 1 + node;
        edges[node] = (node + 1) % size;
        around.from[node] = rank == 0 ? node + 1 : 0;
    }
    MPI_Graph_create(MPI_COMM_WORLD, size, index, edges, 0, &around.comm);
    return around;
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    exchange_in_every_way(grid(0));
    exchange_in_every_way(grid(1));
    exchange_in_every_way(doubled_ring());
    exchange_in_every_way(star());
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    EXPECT_ERROR(call_plain(ALLTOALL, BLOCKING, &rank, &(int){0}, MPI_COMM_WORLD, NULL),
                 MPI_ERR_TOPOLOGY);
    return MPI_Finalize();
}
