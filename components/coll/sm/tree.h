/* A tree over the members of a large team that follows the node's topology. Member 0 is its root,
   and one edge leaves each cache group, NUMA domain and package that does not hold the root. */
#ifndef COLL_SM_TREE_H
#define COLL_SM_TREE_H

#include <weft/node.h>

#pragma GCC visibility push(hidden)

/* The reduction of the operands of `count` members from `first` on. It is always a whole subtree of
   the reduction tree that weft_coll_left_size defines, so the topology cannot change the bits. */
typedef struct partial {
    int first, count;
    int member;       /* who posts it */
    int index, total; /* its place among the partial results that this member posts */
} partial;

/* One member's view. */
typedef struct tree {
    int parent; /* -1 at the root */
    int child_count, *children;
    /* Every subtree is a range of `order`, which starts at its root's position. */
    int *order, *positions, *subtree_sizes;
    int input_count, output_count;
    partial *inputs;  /* our own operand and our children's outputs, in rank order */
    partial *outputs; /* the inputs, combined as far as the reduction tree allows */
    int max_outputs;  /* of any member */
} tree;

/* Joins up to `radix` subtrees at a time. The caller frees it. NULL if memory has run out. */
tree *tree_new(const weft_locality *localities, int size, int rank, int radix);

/* The parent or child on the path to another member. */
int tree_towards(const tree *view, int member);

#pragma GCC visibility pop

#endif
