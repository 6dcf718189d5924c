/* What the kinds of topology share. */
#include "mpi/topo/topology.h"

#include "mpi/comm/construct.h"

#include <stdlib.h>
#include <weft/collectives.h>

int weft_topology_new(int kind, int source_count, int destination_count, size_t extra,
                      weft_topology **made)
{
    size_t numbers = (size_t)source_count + (size_t)destination_count + extra;
    weft_topology *topology = malloc(sizeof *topology + numbers * sizeof(int));
    if (!topology)
        return weft_out_of_memory();
    *topology = (weft_topology){.references = 1,
                                .kind = kind,
                                .source_count = source_count,
                                .destination_count = destination_count,
                                .sources = topology->numbers,
                                .destinations = topology->numbers + source_count};
    *made = topology;
    return WEFT_SUCCESS;
}

int weft_comm_finish_prefix(weft_comm *comm, int result, int size, weft_comm **draft)
{
    if (size < comm->size)
        return weft_comm_finish_split(comm, result, comm->rank < size ? 0 : -1, 0, draft);
    return weft_comm_finish_copy(comm, result, draft);
}

int weft_topology_of(const weft_comm *comm, int kind, const weft_topology **topology)
{
    *topology = comm->topology;
    if (comm->topology && comm->topology->kind == kind)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_TOPOLOGY, "%s has no %s topology", weft_object_label(&comm->object),
                      kind == WEFT_CART    ? "Cartesian"
                      : kind == WEFT_GRAPH ? "graph"
                                           : "distributed graph");
}

void weft_copy_numbers(int *to, int capacity, const int *from, int count)
{
    for (int index = 0; index < capacity && index < count; index++)
        to[index] = from[index];
}

int weft_topo_test(const weft_comm *comm, int *kind)
{
    *kind = comm->topology ? comm->topology->kind : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}
