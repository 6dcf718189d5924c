/* A communicator's virtual topology: one block of memory that never changes, shared by its dups. */
#ifndef WEFT_PROC_TOPOLOGY_H
#define WEFT_PROC_TOPOLOGY_H

#include <stdbool.h>

typedef struct weft_topology {
    int references;
    int kind; /* WEFT_CART, WEFT_GRAPH or WEFT_DIST_GRAPH */

    /* Our neighbours, in the order of the neighbourhood collectives' blocks. In a grid both lists
       hold each dimension's lower neighbour and then its upper one, or WEFT_PROC_NULL. */
    int source_count, destination_count;
    int *sources, *destinations;

    union {
        struct {
            int dimensions;
            int *extents, *periods;
        } grid;
        struct {
            int *index, *edges; /* MPI_Graph_create's, for as many nodes as there are ranks */
        } graph;
        struct {
            bool given;
            int *sources, *destinations;
        } weights; /* of a distributed graph */
    };
    int numbers[]; /* the storage of all the lists */
} weft_topology;

#endif
