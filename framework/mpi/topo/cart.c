/* Cartesian topologies: grids whose ranks count up fastest in the last dimension. */
#include "mpi/comm/construct.h"
#include "mpi/topo/topology.h"

#include <limits.h>

static int stride_of(const weft_topology *topology, int dimension)
{
    int stride = 1;
    while (++dimension < topology->grid.dimensions)
        stride *= topology->grid.extents[dimension];
    return stride;
}

static int wrap(int64_t coordinate, int extent)
{
    return (int)((coordinate % extent + extent) % extent);
}

static int step_from(const weft_topology *topology, int rank, int dimension, int stride,
                     int64_t steps)
{
    int extent = topology->grid.extents[dimension], here = rank / stride % extent;
    int64_t there = here + steps;
    if (!topology->grid.periods[dimension] && (there < 0 || there >= extent))
        return WEFT_PROC_NULL;
    return rank + (wrap(there, extent) - here) * stride;
}

/* Drafts a communicator in which we have `rank`, with the dimensions that `remaining` marks, or
   with NULL all. */
static int draft_grid(const weft_comm *parent, int rank, int dimensions, const int *extents,
                      const int *periods, const int *remaining, weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft_from(parent, false, draft));
    weft_comm *comm = *draft;
    int kept = 0;
    for (int each = 0; each < dimensions; each++)
        kept += !remaining || remaining[each];
    WEFT_TRY(weft_topology_new(WEFT_CART, 2 * kept, 2 * kept, 2 * (size_t)kept, &comm->topology));
    weft_topology *topology = comm->topology;
    topology->grid.dimensions = kept;
    topology->grid.extents = topology->destinations + topology->destination_count;
    topology->grid.periods = topology->grid.extents + kept;
    for (int each = dimensions - 1, stride = 1; each >= 0; each--) {
        if (remaining && !remaining[each])
            continue;
        topology->grid.extents[--kept] = extents[each];
        topology->grid.periods[kept] = periods[each] != 0;
        for (int upper = 0; upper < 2; upper++)
            topology->sources[2 * kept + upper] = topology->destinations[2 * kept + upper] =
                step_from(topology, rank, kept, stride, upper ? 1 : -1);
        stride *= extents[each];
    }
    return WEFT_SUCCESS;
}

static int measure_grid(const weft_comm *comm, int dimensions, const int *extents, int *size)
{
    WEFT_TRY(weft_require_intra(comm));
    if (dimensions < 0 || dimensions > INT_MAX / 2)
        return weft_error(WEFT_ERR_DIMS, "ndims is %d", dimensions);
    int64_t product = 1;
    for (int each = 0; each < dimensions; each++) {
        if (extents[each] <= 0)
            return weft_error(WEFT_ERR_DIMS, "dims[%d] is %d, but must be positive", each,
                              extents[each]);
        product *= extents[each];
        if (product > comm->size)
            return weft_error(WEFT_ERR_ARG, "the grid has more places than %s has ranks, %d",
                              weft_object_label(&comm->object), comm->size);
    }
    *size = (int)product;
    return WEFT_SUCCESS;
}

int weft_cart_create(weft_comm *comm, int dimensions, const int *extents, const int *periods,
                     bool reorder, weft_comm **made)
{
    (void)reorder;
    int size;
    WEFT_TRY(measure_grid(comm, dimensions, extents, &size));
    *made = NULL;
    int result = comm->rank < size
                     ? draft_grid(comm, comm->rank, dimensions, extents, periods, NULL, made)
                     : WEFT_SUCCESS;
    return weft_comm_finish_prefix(comm, result, size, made);
}

int weft_cart_map(const weft_comm *comm, int dimensions, const int *extents, const int *periods,
                  int *rank)
{
    (void)periods;
    int size;
    WEFT_TRY(measure_grid(comm, dimensions, extents, &size));
    *rank = comm->rank < size ? comm->rank : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

/* The colour of a subgrid is its lowest rank. */
int weft_cart_sub(weft_comm *comm, const int *remaining, weft_comm **made)
{
    const weft_topology *whole;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &whole));
    int dimensions = whole->grid.dimensions, color = comm->rank;
    if (!remaining && dimensions > 0)
        return weft_error(WEFT_ERR_ARG, "remain_dims is NULL");
    const int *extents = whole->grid.extents;
    int rank = 0, size = 1; /* of the subgrid */
    for (int each = dimensions - 1, stride = 1; each >= 0; stride *= extents[each--]) {
        if (!remaining[each])
            continue;
        int coordinate = comm->rank / stride % extents[each];
        color -= coordinate * stride;
        rank += coordinate * size;
        size *= extents[each];
    }
    int result = draft_grid(comm, rank, dimensions, extents, whole->grid.periods, remaining, made);
    return weft_comm_finish_split(comm, result, color, 0, made);
}

int weft_cartdim_get(const weft_comm *comm, int *dimensions)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &topology));
    *dimensions = topology->grid.dimensions;
    return WEFT_SUCCESS;
}

int weft_cart_coords(const weft_comm *comm, int rank, int capacity, int *coordinates)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &topology));
    if (capacity < topology->grid.dimensions)
        return weft_error(WEFT_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", capacity,
                          topology->grid.dimensions);
    for (int each = topology->grid.dimensions - 1; each >= 0; each--) {
        coordinates[each] = rank % topology->grid.extents[each];
        rank /= topology->grid.extents[each];
    }
    return WEFT_SUCCESS;
}

int weft_cart_get(const weft_comm *comm, int capacity, int *extents, int *periods, int *coordinates)
{
    WEFT_TRY(weft_cart_coords(comm, comm->rank, capacity, coordinates));
    const weft_topology *topology = comm->topology;
    weft_copy_numbers(extents, capacity, topology->grid.extents, topology->grid.dimensions);
    weft_copy_numbers(periods, capacity, topology->grid.periods, topology->grid.dimensions);
    return WEFT_SUCCESS;
}

int weft_cart_rank(const weft_comm *comm, const int *coordinates, int *rank)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &topology));
    if (!coordinates && topology->grid.dimensions > 0)
        return weft_error(WEFT_ERR_ARG, "coords is NULL");
    *rank = 0;
    for (int each = 0; each < topology->grid.dimensions; each++) {
        int extent = topology->grid.extents[each], coordinate = wrap(coordinates[each], extent);
        if (coordinate != coordinates[each] && !topology->grid.periods[each])
            return weft_error(WEFT_ERR_ARG,
                              "coords[%d] is %d, but that dimension goes from 0 to %d and is not "
                              "periodic",
                              each, coordinates[each], extent - 1);
        *rank = *rank * extent + coordinate;
    }
    return WEFT_SUCCESS;
}

int weft_cart_shift(const weft_comm *comm, int direction, int steps, int *source, int *destination)
{
    const weft_topology *topology;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &topology));
    if (direction < 0 || direction >= topology->grid.dimensions)
        return weft_error(WEFT_ERR_ARG, "direction is %d, but the grid has %d dimensions",
                          direction, topology->grid.dimensions);
    int stride = stride_of(topology, direction);
    *source = step_from(topology, comm->rank, direction, stride, -(int64_t)steps);
    *destination = step_from(topology, comm->rank, direction, stride, steps);
    return WEFT_SUCCESS;
}
