/* The attached regions of a dynamic window, as a treap. The trees of <search.h> hold pointers, and
   so cannot lie in shared memory. */
#include "osc/window.h"

typedef struct weft_region node;

/* A parent's priority is above its children's. It is a hash of the node's index, so the tree has
   the shape of one that was filled in random order. */
static uint64_t priority_of(uint32_t link)
{
    uint64_t mixed = link * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static node *node_at(weft_regions *tree, uint32_t link)
{
    return &tree->items[link - 1];
}

static uint32_t *link_towards(node *from, uintptr_t base)
{
    return base < from->base ? &from->lower : &from->higher;
}

const struct weft_region *weft_regions_find(const weft_regions *tree, uintptr_t address)
{
    const struct weft_region *found = NULL;
    for (uint32_t link = tree && tree->count ? tree->root : 0; link;) {
        const node *at = &tree->items[link - 1];
        found = at->base <= address ? at : found;
        link = at->base <= address ? at->higher : at->lower;
    }
    return found;
}

/* Divides a subtree between the two children of a new node. */
static void split(weft_regions *tree, uint32_t link, node *parent)
{
    uint32_t *lower = &parent->lower, *higher = &parent->higher;
    while (link) {
        node *at = node_at(tree, link);
        if (at->base <= parent->base) {
            *lower = link;
            lower = &at->higher;
            link = *lower;
        } else {
            *higher = link;
            higher = &at->lower;
            link = *higher;
        }
    }
    *lower = *higher = 0;
}

/* Joins the two subtrees of a removed node, and stores the result at `link`. */
static void merge(weft_regions *tree, uint32_t lower, uint32_t higher, uint32_t *link)
{
    while (lower && higher) {
        if (priority_of(lower) > priority_of(higher)) {
            *link = lower;
            link = &node_at(tree, lower)->higher;
            lower = *link;
        } else {
            *link = higher;
            link = &node_at(tree, higher)->lower;
            higher = *link;
        }
    }
    *link = lower ? lower : higher;
}

void weft_regions_add(weft_regions *tree, const void *base, int64_t bytes)
{
    if (tree->count++ == 0)
        tree->root = tree->first_free = 0;
    uint32_t added = tree->first_free ? tree->first_free : (uint32_t)tree->count;
    node *created = node_at(tree, added);
    if (tree->first_free)
        tree->first_free = created->lower;
    *created = (node){.base = (uintptr_t)base, .end = (uintptr_t)base + (uintptr_t)bytes};
    uint32_t *link = &tree->root;
    while (*link && priority_of(*link) > priority_of(added))
        link = link_towards(node_at(tree, *link), (uintptr_t)base);
    split(tree, *link, created);
    *link = added;
}

void weft_regions_remove(weft_regions *tree, const void *base)
{
    uint32_t *link = &tree->root;
    while (node_at(tree, *link)->base != (uintptr_t)base)
        link = link_towards(node_at(tree, *link), (uintptr_t)base);
    uint32_t removed = *link;
    node *old = node_at(tree, removed);
    merge(tree, old->lower, old->higher, link);
    old->lower = tree->first_free;
    tree->first_free = removed;
    tree->count--;
}
