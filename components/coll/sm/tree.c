/* Builds the tree. Every member computes the same one from the localities of all. */
#include "tree.h"
#include <stdlib.h>
#include <weft/coll.h>
#include <weft/util.h>

enum { LEVELS = WEFT_LOCALITY_LEVELS };

/* The lowest member of each domain that holds a member, outermost first, and then that member. */
typedef struct sort_key {
    int lowest[LEVELS + 1];
} sort_key;

static int compare_keys(const void *one, const void *other)
{
    const int *left = ((const sort_key *)one)->lowest, *right = ((const sort_key *)other)->lowest;
    int level = 0;
    while (level < LEVELS && left[level] == right[level])
        level++;
    return left[level] - right[level];
}

static void sort_members(sort_key *keys, const weft_locality *localities, int size)
{
    for (int member = 0; member < size; member++) {
        int lowest = 0;
        for (int level = 0; level < LEVELS; level++) {
            size_t bytes = (size_t)(level + 1) * sizeof(int);
            while (memcmp(localities[lowest].domains, localities[member].domains, bytes) != 0)
                lowest++;
            keys[member].lowest[level] = lowest;
        }
        keys[member].lowest[LEVELS] = member;
    }
    qsort(keys, (size_t)size, sizeof *keys, compare_keys);
}

/* Joins up to `radix` adjacent subtrees at a time that share a domain of this level, where -1 is
   the whole node. Tells whether it has joined any. */
static bool join_subtrees(tree *view, const sort_key *keys, int size, int rank, int level,
                          int radix)
{
    bool has_joined = false;
    for (int first = 0, next; first < size; first = next) {
        int root = view->order[first];
        next = first + view->subtree_sizes[root];
        for (int joined = 1; joined < radix && next < size; joined++) {
            if (level >= 0 && keys[next].lowest[level] != keys[first].lowest[level])
                break;
            int child = view->order[next];
            if (root == rank)
                view->children[view->child_count++] = child;
            if (child == rank)
                view->parent = root;
            next += view->subtree_sizes[child];
            has_joined = true;
        }
        view->subtree_sizes[root] = next - first;
    }
    return has_joined;
}

static bool is_in_subtree(const tree *view, int root, int member)
{
    int offset = view->positions[member] - view->positions[root];
    return offset >= 0 && offset < view->subtree_sizes[root];
}

/* Appends the largest parts of this range's reduction tree that lie within a member's subtree. */
static partial *find_outputs(const tree *view, int member, int first, int count, partial *end)
{
    int inside = 0;
    for (int each = first; each < first + count; each++)
        inside += is_in_subtree(view, member, each);
    if (inside == count)
        *end++ = (partial){.first = first, .count = count, .member = member};
    if (inside == count || inside == 0)
        return end;
    int left = weft_coll_left_size(count);
    end = find_outputs(view, member, first, left, end);
    return find_outputs(view, member, first + left, count - left, end);
}

static int list_outputs(const tree *view, int member, int size, partial *list)
{
    int total = (int)(find_outputs(view, member, 0, size, list) - list);
    for (int i = 0; i < total; i++) {
        list[i].index = i;
        list[i].total = total;
    }
    return total;
}

static int compare_partials(const void *one, const void *other)
{
    return ((const partial *)one)->first - ((const partial *)other)->first;
}

static void plan_reduction(tree *view, int size, int rank)
{
    view->max_outputs = 1;
    for (int member = 0; member < size; member++)
        if (view->subtree_sizes[member] > 1)
            view->max_outputs =
                (int)weft_max(view->max_outputs, list_outputs(view, member, size, view->outputs));
    view->output_count = list_outputs(view, rank, size, view->outputs);
    view->inputs[view->input_count++] = (partial){.first = rank, .count = 1, .member = rank};
    for (int i = 0; i < view->child_count; i++)
        view->input_count +=
            list_outputs(view, view->children[i], size, view->inputs + view->input_count);
    qsort(view->inputs, (size_t)view->input_count, sizeof(partial), compare_partials);
}

static tree *allocate_tree(size_t size)
{
    tree *view = calloc(1, sizeof *view + size * (2 * sizeof(partial) + 4 * sizeof(int)));
    if (!view)
        return NULL;
    view->parent = -1;
    view->inputs = (partial *)(view + 1);
    view->outputs = view->inputs + size;
    view->children = (int *)(view->outputs + size);
    view->order = view->children + size;
    view->positions = view->order + size;
    view->subtree_sizes = view->positions + size;
    return view;
}

tree *tree_new(const weft_locality *localities, int size, int rank, int radix)
{
    sort_key *keys = calloc((size_t)size, sizeof *keys);
    tree *view = keys ? allocate_tree((size_t)size) : NULL;
    if (view) {
        sort_members(keys, localities, size);
        for (int position = 0; position < size; position++) {
            int member = view->order[position] = keys[position].lowest[LEVELS];
            view->positions[member] = position;
            view->subtree_sizes[member] = 1;
        }
        for (int level = LEVELS - 1; level >= -1;)
            level -= !join_subtrees(view, keys, size, rank, level, radix);
        plan_reduction(view, size, rank);
    }
    free(keys);
    return view;
}

int tree_towards(const tree *view, int member)
{
    for (int i = 0; i < view->child_count; i++)
        if (is_in_subtree(view, view->children[i], member))
            return view->children[i];
    return view->parent;
}
