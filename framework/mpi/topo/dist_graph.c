/* Distributed graph topologies, of which each rank knows only its own edges. */
#include "coll/collectives.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/construct.h"
#include "mpi/topo/topology.h"

#include <limits.h>
#include <stdlib.h>

static bool is_given(const int *weights)
{
    return weights != WEFT_UNWEIGHTED;
}

static bool is_array(const int *weights)
{
    return weights && weights != WEFT_UNWEIGHTED && weights != WEFT_WEIGHTS_EMPTY;
}

static int check_ranks(const weft_comm *comm, const char *name, const int *ranks, int64_t count)
{
    if (count > 0 && !ranks)
        return weft_error(WEFT_ERR_ARG, "%s is NULL", name);
    for (int place = 0; place < count; place++)
        if (ranks[place] < 0 || ranks[place] >= comm->size)
            return weft_error(WEFT_ERR_RANK, "%s[%d] is %d, but %s has ranks 0 to %d", name, place,
                              ranks[place], weft_object_label(&comm->object), comm->size - 1);
    return WEFT_SUCCESS;
}

static int check_weights(const char *name, const int *weights, int64_t count)
{
    if (!is_given(weights) || count == 0)
        return WEFT_SUCCESS;
    if (!is_array(weights))
        return weft_error(WEFT_ERR_ARG, "%s is %s, but there are %d edges", name,
                          weights ? "MPI_WEIGHTS_EMPTY" : "NULL", (int)count);
    for (int place = 0; place < count; place++)
        if (weights[place] < 0)
            return weft_error(WEFT_ERR_ARG, "%s[%d] is %d, but must not be negative", name, place,
                              weights[place]);
    return WEFT_SUCCESS;
}

/* The caller fills in the lists. */
static int draft_graph(const weft_comm *parent, int indegree, int outdegree, bool weighted,
                       const weft_info *info, weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft_from(parent, false, draft));
    size_t edges = (size_t)indegree + (size_t)outdegree;
    WEFT_TRY(weft_topology_new(WEFT_DIST_GRAPH, indegree, outdegree, edges, &(*draft)->topology));
    weft_topology *topology = (*draft)->topology;
    topology->weights.given = weighted;
    topology->weights.sources = topology->numbers + edges;
    topology->weights.destinations = topology->weights.sources + indegree;
    return weft_comm_set_info(*draft, info);
}

int weft_dist_graph_create_adjacent(weft_comm *comm, int indegree, const int *sources,
                                    const int *source_weights, int outdegree,
                                    const int *destinations, const int *destination_weights,
                                    const weft_info *info, bool reorder, weft_comm **made)
{
    (void)reorder;
    WEFT_TRY(weft_require_intra(comm));
    WEFT_TRY(check_ranks(comm, "sources", sources, indegree));
    WEFT_TRY(check_ranks(comm, "destinations", destinations, outdegree));
    WEFT_TRY(check_weights("sourceweights", source_weights, indegree));
    WEFT_TRY(check_weights("destweights", destination_weights, outdegree));
    bool weighted = is_given(source_weights) && is_given(destination_weights);
    if (!weighted && ((indegree > 0 && is_given(source_weights)) ||
                      (outdegree > 0 && is_given(destination_weights))))
        return weft_error(WEFT_ERR_ARG,
                          "only one of sourceweights and destweights is MPI_UNWEIGHTED");
    int result = draft_graph(comm, indegree, outdegree, weighted, info, made);
    WEFT_TRY(weft_comm_finish_copy(comm, result, made));
    weft_topology *topology = (*made)->topology;
    weft_copy_numbers(topology->sources, indegree, sources, indegree);
    weft_copy_numbers(topology->destinations, outdegree, destinations, outdegree);
    if (weighted) {
        weft_copy_numbers(topology->weights.sources, indegree, source_weights, indegree);
        weft_copy_numbers(topology->weights.destinations, outdegree, destination_weights,
                          outdegree);
    }
    return WEFT_SUCCESS;
}

/* An edge, as it is sent to its source or its destination rank. */
typedef struct edge_end {
    int other, weight, incoming;
} edge_end;

/* The send or the receive side of the alltoallv of edges. Counts and displacements are in bytes. */
typedef struct end_buffer {
    int64_t *counts, *places;
    int64_t bytes;
    edge_end *ends;
} end_buffer;

typedef struct edge_list {
    int count;
    const int *sources, *degrees, *destinations, *weights;
} edge_list;

static int lay_out(end_buffer *buffer, int size)
{
    for (int rank = 0; rank < size; rank++) {
        buffer->places[rank] = buffer->bytes;
        buffer->bytes += buffer->counts[rank];
    }
    if (buffer->bytes / (int64_t)sizeof(edge_end) > INT_MAX)
        return weft_error(WEFT_ERR_ARG, "a rank can have at most %d edges", INT_MAX);
    buffer->ends = malloc((size_t)buffer->bytes + 1);
    return buffer->ends ? WEFT_SUCCESS : weft_out_of_memory();
}

/* Only counts, until the buffer has been laid out. */
static void add_end(end_buffer *buffer, int rank, edge_end end)
{
    if (buffer->ends)
        buffer->ends[(size_t)(buffer->places[rank] + buffer->counts[rank]) / sizeof end] = end;
    buffer->counts[rank] += sizeof end;
}

static void add_all_ends(end_buffer *buffer, const edge_list *edges, int size)
{
    for (int rank = 0; rank < size; rank++)
        buffer->counts[rank] = 0;
    for (int node = 0, edge = 0; node < edges->count; node++)
        for (int last = edge + edges->degrees[node]; edge < last; edge++) {
            int from = edges->sources[node], to = edges->destinations[edge];
            int weight = is_given(edges->weights) ? edges->weights[edge] : 1;
            add_end(buffer, from, (edge_end){to, weight, false});
            add_end(buffer, to, (edge_end){from, weight, true});
        }
}

static int pack_ends(const weft_comm *comm, const edge_list *edges, end_buffer *out, end_buffer *in)
{
    size_t size = (size_t)comm->size;
    out->counts = calloc(4 * size, sizeof *out->counts);
    if (!out->counts)
        return weft_out_of_memory();
    out->places = out->counts + size;
    in->counts = out->counts + 2 * size;
    in->places = out->counts + 3 * size;
    add_all_ends(out, edges, comm->size);
    WEFT_TRY(lay_out(out, comm->size));
    add_all_ends(out, edges, comm->size);
    return WEFT_SUCCESS;
}

/* The ranks agree before each exchange that all have its buffers. */
static int exchange(weft_comm *comm, const edge_list *edges, end_buffer *out, end_buffer *in)
{
    weft_datatype *number = WEFT_TYPE(INT64_T), *byte = WEFT_TYPE(BYTE);
    WEFT_TRY(weft_comm_prepare_collectives(comm, pack_ends(comm, edges, out, in)));
    int result = weft_alltoall(out->counts, 1, number, in->counts, 1, number, comm, NULL);
    WEFT_TRY(
        weft_comm_agree(comm, NULL, result == WEFT_SUCCESS ? lay_out(in, comm->size) : result));
    return weft_alltoallv(out->ends, (weft_integers){out->counts, true},
                          (weft_integers){out->places, true}, byte, in->ends,
                          (weft_integers){in->counts, true}, (weft_integers){in->places, true},
                          byte, comm, NULL);
}

static int draft_from_ends(weft_comm *comm, const end_buffer *in, bool weighted,
                           const weft_info *info, weft_comm **made)
{
    int count = (int)((size_t)in->bytes / sizeof(edge_end)), indegree = 0;
    for (int each = 0; each < count; each++)
        indegree += in->ends[each].incoming;
    WEFT_TRY(draft_graph(comm, indegree, count - indegree, weighted, info, made));
    weft_topology *topology = (*made)->topology;
    for (int each = 0, source = 0, destination = indegree; each < count; each++) {
        int place = in->ends[each].incoming ? source++ : destination++;
        topology->sources[place] = in->ends[each].other; /* destinations follow sources */
        topology->weights.sources[place] = in->ends[each].weight;
    }
    return WEFT_SUCCESS;
}

static int check_edges(const weft_comm *comm, const edge_list *edges)
{
    int64_t total = 0;
    for (int node = 0; node < edges->count; node++) {
        total += edges->degrees[node];
        if (edges->degrees[node] < 0 || total > INT_MAX)
            return weft_error(WEFT_ERR_ARG, "degrees[%d] is %d", node, edges->degrees[node]);
    }
    WEFT_TRY(check_ranks(comm, "sources", edges->sources, edges->count));
    WEFT_TRY(check_ranks(comm, "destinations", edges->destinations, total));
    return check_weights("weights", edges->weights, total);
}

int weft_dist_graph_create(weft_comm *comm, int count, const int *sources, const int *degrees,
                           const int *destinations, const int *weights, const weft_info *info,
                           bool reorder, weft_comm **made)
{
    (void)reorder;
    edge_list edges = {count, sources, degrees, destinations, weights};
    WEFT_TRY(weft_require_intra(comm));
    WEFT_TRY(check_edges(comm, &edges));
    end_buffer out = {0}, in = {0};
    *made = NULL;
    int result = exchange(comm, &edges, &out, &in);
    if (result == WEFT_SUCCESS)
        result = draft_from_ends(comm, &in, is_given(weights), info, made);
    free(out.counts);
    free(out.ends);
    free(in.ends);
    return weft_comm_finish_copy(comm, result, made);
}

int weft_dist_graph_neighbors_count(const weft_comm *comm, int *indegree, int *outdegree,
                                    bool *weighted)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_DIST_GRAPH, &topology));
    *indegree = topology->source_count;
    *outdegree = topology->destination_count;
    *weighted = topology->weights.given;
    return WEFT_SUCCESS;
}

int weft_dist_graph_neighbors(const weft_comm *comm, int source_capacity, int *sources,
                              int *source_weights, int destination_capacity, int *destinations,
                              int *destination_weights)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_DIST_GRAPH, &topology));
    int in = topology->source_count, out = topology->destination_count;
    weft_copy_numbers(sources, source_capacity, topology->sources, in);
    weft_copy_numbers(destinations, destination_capacity, topology->destinations, out);
    if (topology->weights.given && is_array(source_weights))
        weft_copy_numbers(source_weights, source_capacity, topology->weights.sources, in);
    if (topology->weights.given && is_array(destination_weights))
        weft_copy_numbers(destination_weights, destination_capacity, topology->weights.destinations,
                          out);
    return WEFT_SUCCESS;
}
