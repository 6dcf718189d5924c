/* Graph topologies, of which every rank knows the whole. */
#include "mpi/comm/construct.h"
#include "mpi/topo/topology.h"

static int first_edge(const int *index, int node)
{
    return node > 0 ? index[node - 1] : 0;
}

static int check_graph(const weft_comm *comm, int nodes, const int *index, const int *edges)
{
    WEFT_TRY(weft_require_intra(comm));
    if (nodes < 0 || nodes > comm->size)
        return weft_error(WEFT_ERR_ARG, "nnodes is %d, but %s has %d ranks", nodes,
                          weft_object_label(&comm->object), comm->size);
    for (int node = 0; node < nodes; node++)
        if (index[node] < first_edge(index, node))
            return weft_error(WEFT_ERR_ARG, "index[%d] is %d, but %d edges come before it", node,
                              index[node], first_edge(index, node));
    int edge_count = first_edge(index, nodes);
    if (edge_count > 0 && !edges)
        return weft_error(WEFT_ERR_ARG, "edges is NULL");
    for (int edge = 0; edge < edge_count; edge++)
        if (edges[edge] < 0 || edges[edge] >= nodes)
            return weft_error(WEFT_ERR_ARG, "edges[%d] is %d, but the graph has %d nodes", edge,
                              edges[edge], nodes);
    return WEFT_SUCCESS;
}

static int draft_graph(const weft_comm *parent, int nodes, const int *index, const int *edges,
                       weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft_from(parent, false, draft));
    weft_comm *comm = *draft;
    int edge_count = first_edge(index, nodes);
    WEFT_TRY(
        weft_topology_new(WEFT_GRAPH, 0, 0, (size_t)nodes + (size_t)edge_count, &comm->topology));
    weft_topology *topology = comm->topology;
    topology->graph.index = topology->numbers;
    topology->graph.edges = topology->numbers + nodes;
    weft_copy_numbers(topology->graph.index, nodes, index, nodes);
    weft_copy_numbers(topology->graph.edges, edge_count, edges, edge_count);
    int first = first_edge(index, parent->rank);
    topology->sources = topology->destinations = topology->graph.edges + first;
    topology->source_count = topology->destination_count = index[parent->rank] - first;
    return WEFT_SUCCESS;
}

int weft_graph_create(weft_comm *comm, int nodes, const int *index, const int *edges, bool reorder,
                      weft_comm **made)
{
    (void)reorder;
    WEFT_TRY(check_graph(comm, nodes, index, edges));
    *made = NULL;
    int result = comm->rank < nodes ? draft_graph(comm, nodes, index, edges, made) : WEFT_SUCCESS;
    return weft_comm_finish_prefix(comm, result, nodes, made);
}

int weft_graph_map(const weft_comm *comm, int nodes, const int *index, const int *edges, int *rank)
{
    WEFT_TRY(check_graph(comm, nodes, index, edges));
    *rank = comm->rank < nodes ? comm->rank : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

int weft_graphdims_get(const weft_comm *comm, int *nodes, int *edges)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_GRAPH, &topology));
    *nodes = comm->size;
    *edges = first_edge(topology->graph.index, comm->size);
    return WEFT_SUCCESS;
}

int weft_graph_get(const weft_comm *comm, int index_capacity, int edge_capacity, int *index,
                   int *edges)
{
    int nodes, edge_count;
    WEFT_TRY(weft_graphdims_get(comm, &nodes, &edge_count));
    weft_copy_numbers(index, index_capacity, comm->topology->graph.index, nodes);
    weft_copy_numbers(edges, edge_capacity, comm->topology->graph.edges, edge_count);
    return WEFT_SUCCESS;
}

int weft_graph_neighbors_count(const weft_comm *comm, int rank, int *count)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_GRAPH, &topology));
    *count = topology->graph.index[rank] - first_edge(topology->graph.index, rank);
    return WEFT_SUCCESS;
}

int weft_graph_neighbors(const weft_comm *comm, int rank, int capacity, int *neighbours)
{
    int count;
    WEFT_TRY(weft_graph_neighbors_count(comm, rank, &count));
    const weft_topology *topology = comm->topology;
    weft_copy_numbers(neighbours, capacity,
                      topology->graph.edges + first_edge(topology->graph.index, rank), count);
    return WEFT_SUCCESS;
}
