/* Virtual topologies. Ranks are never reordered. */
#ifndef WEFT_MPI_TOPO_TOPOLOGY_H
#define WEFT_MPI_TOPO_TOPOLOGY_H

#include "mpi/info/info.h"
#include "proc/topology.h"

#include <weft/comm.h>

/* A topology with space for its neighbours, and for `extra` numbers after `destinations`. */
int weft_topology_new(int kind, int source_count, int destination_count, size_t extra,
                      weft_topology **made);

/* As weft_comm_finish_copy, for the first `size` ranks. The others have no draft. */
int weft_comm_finish_prefix(weft_comm *comm, int result, int size, weft_comm **draft);

/* An error unless the communicator has a topology of this kind. */
int weft_topology_of(const weft_comm *comm, int kind, const weft_topology **topology);

/* Copies as many as fit. */
void weft_copy_numbers(int *to, int capacity, const int *from, int count);

int weft_topo_test(const weft_comm *comm, int *kind);
int weft_dims_create(int nodes, int dimensions, int *extents);

int weft_cart_create(weft_comm *comm, int dimensions, const int *extents, const int *periods,
                     bool reorder, weft_comm **made);
int weft_cart_sub(weft_comm *comm, const int *remaining, weft_comm **made);
int weft_cart_map(const weft_comm *comm, int dimensions, const int *extents, const int *periods,
                  int *rank);
int weft_cartdim_get(const weft_comm *comm, int *dimensions);
int weft_cart_get(const weft_comm *comm, int capacity, int *extents, int *periods,
                  int *coordinates);
int weft_cart_coords(const weft_comm *comm, int rank, int capacity, int *coordinates);
int weft_cart_rank(const weft_comm *comm, const int *coordinates, int *rank);
int weft_cart_shift(const weft_comm *comm, int direction, int steps, int *source, int *destination);

int weft_graph_create(weft_comm *comm, int nodes, const int *index, const int *edges, bool reorder,
                      weft_comm **made);
int weft_graph_map(const weft_comm *comm, int nodes, const int *index, const int *edges, int *rank);
int weft_graphdims_get(const weft_comm *comm, int *nodes, int *edges);
int weft_graph_get(const weft_comm *comm, int index_capacity, int edge_capacity, int *index,
                   int *edges);
int weft_graph_neighbors_count(const weft_comm *comm, int rank, int *count);
int weft_graph_neighbors(const weft_comm *comm, int rank, int capacity, int *neighbours);

int weft_dist_graph_create(weft_comm *comm, int count, const int *sources, const int *degrees,
                           const int *destinations, const int *weights, const weft_info *info,
                           bool reorder, weft_comm **made);
int weft_dist_graph_create_adjacent(weft_comm *comm, int indegree, const int *sources,
                                    const int *source_weights, int outdegree,
                                    const int *destinations, const int *destination_weights,
                                    const weft_info *info, bool reorder, weft_comm **made);
int weft_dist_graph_neighbors_count(const weft_comm *comm, int *indegree, int *outdegree,
                                    bool *weighted);
int weft_dist_graph_neighbors(const weft_comm *comm, int source_capacity, int *sources,
                              int *source_weights, int destination_capacity, int *destinations,
                              int *destination_weights);

#endif
