/* The tree of coll/sm on simulated nodes: that it keeps the grouping of reductions, and how many
   cache lines it moves between the domains of a node with 2 packages of 96 cores. */
#include "coll/sm/segment.h"
#include <check.h>
#include <stdio.h>
#include <stdlib.h>

enum { CORES = 192, PACKAGE_CORES = 96, NUMA_CORES = 24, CACHE_CORES = 8, RADIX = 8 };
enum { PACKAGE_LEVEL, NUMA_LEVEL, CACHE_LEVEL };
enum { CONSECUTIVE, ALTERNATING, SHUFFLED, PLACEMENTS };

static weft_locality localities[CORES];
static tree *views[CORES];

static void place_ranks(int placement)
{
    for (int rank = 0; rank < CORES; rank++) {
        int core = placement == CONSECUTIVE   ? rank
                   : placement == ALTERNATING ? rank % 2 * PACKAGE_CORES + rank / 2
                                              : (rank * 71 + 5) % CORES;
        localities[rank] =
            (weft_locality){{core / PACKAGE_CORES, core / NUMA_CORES, core / CACHE_CORES}};
    }
}

static void build_trees(const weft_locality *known, int size, int radix)
{
    for (int rank = 0; rank < size; rank++) {
        free(views[rank]);
        ck_assert_ptr_nonnull(views[rank] = tree_new(known, size, rank, radix));
    }
}

/* Consumes the inputs that make up one subtree of the reduction tree. */
static const partial *consume(const partial *next, int first, int count)
{
    if (next->first == first && next->count == count)
        return next + 1;
    ck_assert_int_gt(count, 1);
    int left = weft_coll_left_size(count);
    return consume(consume(next, first, left), first + left, count - left);
}

static void expect_consistent(int rank)
{
    const tree *view = views[rank];
    for (const partial *input = view->inputs; input < view->inputs + view->input_count; input++) {
        if (input->member == rank)
            continue;
        const tree *child = views[input->member];
        ck_assert_int_eq(child->parent, rank);
        ck_assert_int_eq(child->output_count, input->total);
        ck_assert_mem_eq(&child->outputs[input->index], input, sizeof *input);
    }
    const partial *next = view->inputs;
    for (int i = 0; i < view->output_count; i++)
        next = consume(next, view->outputs[i].first, view->outputs[i].count);
    ck_assert_ptr_eq(next, view->inputs + view->input_count);
    ck_assert_int_le(view->output_count, views[0]->max_outputs);
}

START_TEST(reductions_keep_their_grouping)
{
    place_ranks(_i);
    for (int size = 1; size <= CORES; size += size < 20 ? 1 : 43) {
        build_trees(localities, size, 2 + size % (RADIX - 1));
        for (int rank = 0; rank < size; rank++)
            expect_consistent(rank);
        ck_assert_int_eq(views[0]->output_count, 1);
        ck_assert_int_eq(views[0]->outputs[0].count, size);
    }
}

typedef struct transfers {
    int across[WEFT_LOCALITY_LEVELS];
    int busiest; /* the lines that one rank reads */
} transfers;

static int lines_of(int bytes)
{
    if (bytes <= SLOT_DATA)
        return ((int)offsetof(slot, data) + bytes + LINE - 1) / LINE;
    return 1 + (bytes + LINE - 1) / LINE;
}

static void add_transfer(transfers *sum, int from, int to, int lines)
{
    for (int level = 0; level < WEFT_LOCALITY_LEVELS; level++)
        sum->across[level] +=
            localities[from].domains[level] != localities[to].domains[level] ? lines : 0;
}

/* A fan-in and a fan-out. Children that share an L3 cache fetch their parent's slot only once. */
static transfers count_allreduce(int bytes)
{
    transfers sum = {0};
    for (int rank = 0; rank < CORES; rank++) {
        const tree *view = views[rank];
        bool has_fetched[CORES / CACHE_CORES] = {false};
        int read = rank > 0 ? lines_of(bytes) : 0;
        for (int i = 0; i < view->child_count; i++) {
            int child = view->children[i], cache = localities[child].domains[CACHE_LEVEL];
            int lines = lines_of(views[child]->output_count * bytes);
            add_transfer(&sum, child, rank, lines);
            read += lines;
            if (!has_fetched[cache])
                add_transfer(&sum, rank, child, lines_of(bytes));
            has_fetched[cache] = true;
        }
        sum.busiest = (int)weft_max(sum.busiest, read);
    }
    return sum;
}

static transfers report(const char *shape, int placement, int bytes)
{
    static const char *const names[PLACEMENTS] = {"consecutive", "alternating", "shuffled"};
    transfers sum = count_allreduce(bytes);
    printf("%s ranks, %4d bytes, %s: %5d lines across packages, %5d across NUMA domains, "
           "%5d across L3 caches; one rank reads %d\n",
           names[placement], bytes, shape, sum.across[PACKAGE_LEVEL], sum.across[NUMA_LEVEL],
           sum.across[CACHE_LEVEL], sum.busiest);
    fflush(stdout);
    return sum;
}

/* With no topology and a radix of all ranks, the tree is a star around rank 0. */
START_TEST(few_lines_cross_domains)
{
    static const weft_locality unknown[CORES];
    static const int lengths[] = {0, 8, 1024};
    transfers star[3];
    place_ranks(_i);
    build_trees(unknown, CORES, CORES);
    for (int i = 0; i < 3; i++)
        star[i] = report("star", _i, lengths[i]);
    build_trees(localities, CORES, RADIX);
    transfers barrier = report("tree", _i, 0), one_item = report("tree", _i, 8);
    transfers longer = report("tree", _i, 1024);
    ck_assert_int_eq(barrier.across[PACKAGE_LEVEL], 2);
    ck_assert_int_eq(barrier.across[NUMA_LEVEL], 2 * (CORES / NUMA_CORES - 1));
    ck_assert_int_eq(barrier.across[CACHE_LEVEL], 2 * (CORES / CACHE_CORES - 1));
    ck_assert_int_le(barrier.busiest, 2 * RADIX);
    ck_assert_int_lt(5 * one_item.across[PACKAGE_LEVEL], star[1].across[PACKAGE_LEVEL]);
    ck_assert_int_lt(one_item.across[CACHE_LEVEL], star[1].across[CACHE_LEVEL]);
    ck_assert_int_lt(longer.across[PACKAGE_LEVEL], star[2].across[PACKAGE_LEVEL]);
    if (_i == CONSECUTIVE)
        ck_assert_int_lt(3 * longer.across[CACHE_LEVEL], star[2].across[CACHE_LEVEL]);
}

int main(void)
{
    TCase *cases = tcase_create("tree");
    tcase_set_timeout(cases, 300);
    tcase_add_loop_test(cases, reductions_keep_their_grouping, 0, PLACEMENTS);
    tcase_add_loop_test(cases, few_lines_cross_domains, 0, PLACEMENTS);
    Suite *suite = suite_create("coll/sm");
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
