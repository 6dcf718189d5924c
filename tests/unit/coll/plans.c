/* Every algorithm of coll/p2p on 1 to 130 simulated ranks, and how its costs grow far beyond.
   With LONG, each size gets every variant, and not one in turn. */
#include "mca/loader.h"
#include "scenario.h"
#include <check.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 130, FEW_RANKS = 20, KINDS = WEFT_COLL_EXSCAN + 1 };
enum { VARYING = 1, IN_PLACE = 2, MANY_ITEMS = 4, VARIANTS = 8 };

extern weft_framework weft_coll_framework;

static const weft_coll_ops *ops;
static const weft_param *params;

static void load_component(void)
{
    const weft_candidate *each;
    ck_assert_int_eq(weft_framework_open(&weft_coll_framework, &each), WEFT_SUCCESS);
    while (each && strcmp(each->component->name, "p2p") != 0)
        each = each->next;
    ck_assert_ptr_nonnull(each);
    ops = each->ops;
    params = each->component->params;
}

/* Sets the kind's parameter to a word of its list, of which 0 is "auto"; false past the last. */
static bool force(weft_coll_kind kind, int algorithm)
{
    for (const weft_param *param = params; param->name; param++) {
        if (strcmp(param->name, weft_coll_name(kind)) != 0)
            continue;
        int words = 1;
        for (const char *letter = param->choices; *letter; letter++)
            words += *letter == ',';
        *(int *)param->value = algorithm < words ? algorithm : 0;
        return algorithm < words;
    }
    return algorithm == 0;
}

static void expect_right(scenario what, int algorithm)
{
    const char *fault = run_scenario(&what, ops);
    if (fault)
        ck_abort_msg("%s: %s, algorithm %d, %d + %d ranks, root %d, count %" PRId64
                     ", varying %d, in place %d, %d ranks a node, cyclic %d",
                     fault, weft_coll_name(what.kind), algorithm, what.size, what.other_size,
                     what.root, what.count, what.varying, what.in_place, what.ranks_a_node,
                     what.cyclic);
}

static bool has_block_for_each(weft_coll_kind kind)
{
    return (kind >= WEFT_COLL_GATHER && kind <= WEFT_COLL_ALLTOALL) ||
           kind == WEFT_COLL_REDUCE_SCATTER;
}

static scenario variant_of(weft_coll_kind kind, int size, int variant)
{
    bool has_blocks = has_block_for_each(kind);
    scenario what = {kind, size, .root = variant * (size + 3) / 7 % size};
    what.count = !(variant & MANY_ITEMS) ? size % 3 : has_blocks ? 3 : size + 5;
    what.count *= kind != WEFT_COLL_BARRIER;
    what.varying = has_blocks && variant & VARYING;
    what.in_place = kind > WEFT_COLL_BCAST && variant & IN_PLACE;
    return what;
}

static bool is_selected(int size, int variant)
{
    return size <= FEW_RANKS || getenv("LONG") || (size + size / VARIANTS) % VARIANTS == variant;
}

START_TEST(every_algorithm_is_right)
{
    for (int algorithm = 0; force(_i, algorithm); algorithm++)
        for (int size = 1; size <= MAX_RANKS; size++)
            for (int variant = 0; variant < VARIANTS; variant++)
                if (is_selected(size, variant))
                    expect_right(variant_of(_i, size, variant), algorithm);
}

START_TEST(every_root_is_right)
{
    for (int algorithm = 0; force(_i, algorithm); algorithm++)
        for (int size = 1; size <= 13; size++)
            for (int root = 0; root < size; root++) {
                scenario what = variant_of(_i, size, MANY_ITEMS | (root & IN_PLACE));
                what.root = root;
                expect_right(what, algorithm);
            }
}

START_TEST(long_data_is_right)
{
    for (int algorithm = 0; force(_i, algorithm); algorithm++)
        for (int size = 2; size <= 6; size++) {
            scenario what = variant_of(_i, size, size & IN_PLACE);
            what.count = _i == WEFT_COLL_BARRIER ? 0 : 9001;
            expect_right(what, algorithm);
        }
}

START_TEST(two_levels_are_right)
{
    for (int size = 3; size <= MAX_RANKS; size += size < FEW_RANKS ? 1 : 55)
        for (int variant = 0; variant < 2 * VARIANTS; variant++) {
            scenario what = variant_of(_i, size, variant);
            what.ranks_a_node = 2 + variant / 2 % 3;
            what.cyclic = variant >= VARIANTS;
            expect_right(what, 0);
        }
}

START_TEST(intercommunicators_are_right)
{
    static const int sizes[] = {1, 2, 3, 5, 8, 35};
    for (int pair = 0; pair < 36; pair++)
        for (int variant = 0; variant < VARIANTS; variant++) {
            scenario what = variant_of(_i, sizes[pair / 6], variant);
            what.other_size = sizes[pair % 6];
            what.ranks_a_node = variant & IN_PLACE;
            what.in_place = false;
            if (variant == MANY_ITEMS && _i != WEFT_COLL_BARRIER)
                what.count = 300;
            expect_right(what, 0);
        }
}

static cost report(weft_coll_kind kind, int size, int64_t count)
{
    cost max = estimate(&(scenario){kind, size, .count = count}, ops);
    printf("%-14s %5d ranks, %8" PRId64 " bytes: %5" PRId64 " rounds, %6" PRId64
           " messages, %11" PRId64 " bytes moved, %9" PRId64 " bytes of memory\n",
           weft_coll_name(kind), size, count * 8, max.rounds, max.messages, max.bytes, max.memory);
    fflush(stdout);
    return max;
}

START_TEST(short_data_takes_logarithmic_rounds)
{
    for (int log = 12; log <= 16; log += 4) {
        int size = 1 << log;
        cost max = report(_i, size, _i != WEFT_COLL_BARRIER);
        int64_t data = has_block_for_each(_i) ? 8 * size : 8;
        ck_assert_int_le(max.rounds, log + 2);
        ck_assert_int_le(max.messages, 2 * log + 2);
        ck_assert_int_le(max.bytes, (2 * log + 2) * data);
        /* Bruck's alltoall has a step for each run of blocks that it copies. */
        ck_assert_int_le(max.memory, 16384 + (_i == WEFT_COLL_ALLTOALL ? 24 : 2) * data);
    }
}

START_TEST(long_data_moves_a_bounded_number_of_times)
{
    for (int size = 4096; size <= 65536; size *= 16) {
        int64_t data = (int64_t)size * 16384;
        cost max = report(_i, size, data / 8 / (has_block_for_each(_i) ? size : 1));
        ck_assert_int_le(max.bytes, 4 * data);
        ck_assert_int_le(max.memory, 2 * data);
    }
}

int main(void)
{
    /* Page faults would take half of the time. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    TCase *cases = tcase_create("plans");
    tcase_set_timeout(cases, 300);
    tcase_add_checked_fixture(cases, load_component, NULL);
    tcase_add_loop_test(cases, every_algorithm_is_right, 0, KINDS);
    tcase_add_loop_test(cases, every_root_is_right, WEFT_COLL_BCAST, WEFT_COLL_REDUCE + 1);
    tcase_add_loop_test(cases, long_data_is_right, 0, KINDS);
    tcase_add_loop_test(cases, two_levels_are_right, 0, KINDS);
    tcase_add_loop_test(cases, intercommunicators_are_right, 0, WEFT_COLL_SCAN);
    tcase_add_loop_test(cases, short_data_takes_logarithmic_rounds, 0, KINDS);
    tcase_add_loop_test(cases, long_data_moves_a_bounded_number_of_times, WEFT_COLL_BCAST, KINDS);
    Suite *suite = suite_create("coll");
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
