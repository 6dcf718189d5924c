/* Grids, graphs and distributed graphs, and the factors of MPI_Dims_create. */
// run: -n 7
#include "members.h"

#define EXPECT_LIST(found, ...)                                                                    \
    EXPECT(memcmp(found, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static int kind_of(MPI_Comm comm)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

static int least_spread_of_three(int nodes)
{
    int least = nodes;
    for (int low = 1; low * low * low <= nodes; low++)
        for (int middle = low; low * middle * middle <= nodes; middle++)
            if (nodes % (low * middle) == 0 && nodes / low / middle - low < least)
                least = nodes / low / middle - low;
    return least;
}

static void factor(void)
{
    for (int nodes = 1 + rank; nodes < 5000; nodes += size) {
        int dims[3] = {0};
        MPI_Dims_create(nodes, 3, dims);
        EXPECT(dims[0] * dims[1] * dims[2] == nodes && dims[0] >= dims[1] && dims[1] >= dims[2]);
        EXPECT_EQUAL(dims[0] - dims[2], least_spread_of_three(nodes));
    }
    static const int large[] = {INT32_MAX, 1 << 30, 2095133040, 1396755360, 2 * 1073741789};
    for (int count = 1 + rank; count <= 40; count += size)
        for (int each = 0; each < LENGTH(large); each++) {
            int dims[40] = {0}, product = 1;
            MPI_Dims_create(large[each], count, dims);
            for (int place = 0; place < count; place++) {
                EXPECT(place == 0 || dims[place] <= dims[place - 1]);
                product *= dims[place];
            }
            EXPECT_EQUAL(product, large[each]);
        }
    int dims[] = {0, 3, 0};
    MPI_Dims_create(72, 3, dims);
    EXPECT_LIST(dims, 6, 3, 4);
    memset(dims, 0, sizeof dims);
    MPI_Dims_create(360, 3, dims);
    EXPECT_LIST(dims, 10, 6, 6);
    EXPECT_ERROR(MPI_Dims_create(7, 2, ((int[]){0, 3})), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Dims_create(8, 2, ((int[]){2, 2})), MPI_ERR_DIMS);
}

/* Two rows of three, and the rows wrap around. */
static void use_grid(MPI_Comm grid)
{
    int row = rank / 3, column = rank % 3, dims[3], periods[3], coords[3], source, destination;
    EXPECT_EQUAL(kind_of(grid), MPI_CART);
    MPI_Cart_get(grid, 3, dims, periods, coords);
    EXPECT_LIST(dims, 2, 1, 3);
    EXPECT_LIST(periods, 0, 0, 1);
    EXPECT_LIST(coords, row, 0, column);
    MPI_Cart_coords(grid, 5, 3, coords);
    EXPECT_LIST(coords, 1, 0, 2);
    MPI_Cart_rank(grid, (int[]){1, 0, -4}, &source);
    EXPECT_EQUAL(source, 5);
    EXPECT_ERROR(MPI_Cart_rank(grid, ((int[]){2, 0, 0}), &source), MPI_ERR_ARG);
    MPI_Cart_shift(grid, 0, 1, &source, &destination);
    EXPECT_EQUAL(source, row ? column : MPI_PROC_NULL);
    EXPECT_EQUAL(destination, row ? MPI_PROC_NULL : rank + 3);
    MPI_Cart_shift(grid, 2, INT32_MIN, &source, &destination);
    EXPECT_EQUAL(source, 3 * row + (column + 2) % 3);
    EXPECT_EQUAL(destination, 3 * row + (column + 1) % 3);

    MPI_Comm part;
    MPI_Cart_sub(grid, (int[]){1, 1, 0}, &part);
    expect_peers(part, 2, (int[]){column, column + 3});
    MPI_Cart_get(part, 2, dims, periods, coords);
    EXPECT_LIST(dims, 2, 1);
    MPI_Comm_free(&part);
    MPI_Cart_sub(grid, (int[]){0, 0, 0}, &part);
    expect_peers(part, 1, &rank);
    MPI_Cartdim_get(part, dims);
    EXPECT_EQUAL(dims[0], 0);
    MPI_Comm_free(&part);
}

static void make_grid(void)
{
    int dims[] = {2, 1, 3}, periods[] = {0, 0, 9}, mapped;
    MPI_Comm grid, copy;
    EXPECT_ERROR(MPI_Cart_create(MPI_COMM_SELF, 3, dims, periods, 1, &grid), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Cartdim_get(MPI_COMM_WORLD, &mapped), MPI_ERR_TOPOLOGY);
    MPI_Cart_map(MPI_COMM_WORLD, 3, dims, periods, &mapped);
    EXPECT_EQUAL(mapped, rank < 6 ? rank : MPI_UNDEFINED);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, periods, 1, &grid);
    EXPECT_EQUAL(grid == MPI_COMM_NULL, rank == 6);
    if (grid == MPI_COMM_NULL)
        return;
    MPI_Comm_dup(grid, &copy);
    MPI_Comm_free(&grid);
    use_grid(copy);
    MPI_Comm_free(&copy);
}

static void make_graph(void)
{
    int index[] = {3, 3, 5}, edges[] = {2, 0, 2, 0, 0}, found[2][5], nodes, count;
    MPI_Comm graph;
    EXPECT_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 2, index, edges, 0, &graph), MPI_ERR_ARG);
    MPI_Graph_map(MPI_COMM_WORLD, 3, index, edges, &count);
    EXPECT_EQUAL(count, rank < 3 ? rank : MPI_UNDEFINED);
    MPI_Graph_create(MPI_COMM_WORLD, 3, index, edges, 0, &graph);
    EXPECT_EQUAL(graph == MPI_COMM_NULL, rank >= 3);
    if (graph == MPI_COMM_NULL)
        return;
    EXPECT_EQUAL(kind_of(graph), MPI_GRAPH);
    MPI_Graphdims_get(graph, &nodes, &count);
    EXPECT(nodes == 3 && count == 5);
    MPI_Graph_get(graph, 3, 5, found[0], found[1]);
    EXPECT_LIST(found[0], 3, 3, 5);
    EXPECT_LIST(found[1], 2, 0, 2, 0, 0);
    MPI_Graph_neighbors_count(graph, 1, &count);
    EXPECT_EQUAL(count, 0);
    MPI_Graph_neighbors(graph, 0, 2, found[0]);
    EXPECT_LIST(found[0], 2, 0, 5);
    MPI_Comm_free(&graph);
}

/* Each rank has an edge to the next and one to itself, weighed by their source. */
static void expect_ring(MPI_Comm ring, bool weighted)
{
    int in, out, has_weights, before = (rank + size - 1) % size, after = (rank + 1) % size;
    int sources[2], destinations[2], weights[2][2] = {{-1, -1}, {-1, -1}};
    EXPECT_EQUAL(kind_of(ring), MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &has_weights);
    EXPECT(in == 2 && out == 2 && has_weights == weighted);
    MPI_Dist_graph_neighbors(ring, 2, sources, weights[0], 2, destinations, weights[1]);
    EXPECT(sources[sources[0] == before] == rank && sources[sources[0] != before] == before);
    EXPECT_LIST(destinations, after, rank);
    for (int edge = 0; edge < 2; edge++) {
        EXPECT_EQUAL(weights[0][edge], weighted ? sources[edge] : -1);
        EXPECT_EQUAL(weights[1][edge], weighted ? rank : -1);
    }
    MPI_Comm_free(&ring);
}

static void make_distributed_graphs(bool weighted)
{
    MPI_Comm ring;
    int in[] = {(rank + size - 1) % size, rank}, out[] = {(rank + 1) % size, rank};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, in, weighted ? in : MPI_UNWEIGHTED, 2, out,
                                   weighted ? (int[]){rank, rank} : MPI_UNWEIGHTED, MPI_INFO_NULL,
                                   0, &ring);
    expect_ring(ring, weighted);

    int sources[MOST_RANKS], degrees[MOST_RANKS], edges[MOST_RANKS][2], weights[MOST_RANKS][2];
    int count = 0;
    for (int node = rank; rank < 2 && node < size; node += 2, count++) {
        sources[count] = edges[count][1] = weights[count][0] = weights[count][1] = node;
        degrees[count] = 2;
        edges[count][0] = (node + 1) % size;
    }
    const int *given = !weighted ? MPI_UNWEIGHTED : count ? weights[0] : MPI_WEIGHTS_EMPTY;
    MPI_Dist_graph_create(MPI_COMM_WORLD, count, sources, degrees, edges[0], given, MPI_INFO_NULL,
                          1, &ring);
    expect_ring(ring, weighted);
    EXPECT_ERROR(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &(int){1}, &size, MPI_UNWEIGHTED,
                                       MPI_INFO_NULL, 0, &ring),
                 MPI_ERR_RANK);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    EXPECT_EQUAL(kind_of(MPI_COMM_WORLD), MPI_UNDEFINED);
    factor();
    make_grid();
    make_graph();
    make_distributed_graphs(true);
    make_distributed_graphs(false);
    return MPI_Finalize();
}
