/* Each constructor: the bounds that it gives, and the envelope and contents that it keeps. */
// run: -n 1
#include "mpi/outcome.h"

/* Frees the type. */
static void expect_bounds(MPI_Datatype type, MPI_Count bytes, MPI_Count lb, MPI_Count extent,
                          MPI_Count true_lb, MPI_Count true_extent)
{
    MPI_Count found[2];
    OK(MPI_Type_size_c(type, found));
    EXPECT_EQUAL(found[0], bytes);
    OK(MPI_Type_get_extent_c(type, &found[0], &found[1]));
    EXPECT_EQUAL(found[0], lb);
    EXPECT_EQUAL(found[1], extent);
    OK(MPI_Type_get_true_extent_c(type, &found[0], &found[1]));
    EXPECT_EQUAL(found[0], true_lb);
    EXPECT_EQUAL(found[1], true_extent);
    OK(MPI_Type_free(&type));
    EXPECT(type == MPI_DATATYPE_NULL);
}

/* {(double, 0), (char, 8)}, on which the standard builds its examples. */
static MPI_Datatype double_and_char(void)
{
    MPI_Datatype type;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                              (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type));
    return type;
}

static void test_examples_of_the_standard(void)
{
    MPI_Datatype old = double_and_char(), type;
    OK(MPI_Type_contiguous(3, old, &type));
    expect_bounds(type, 27, 0, 48, 0, 41);
    OK(MPI_Type_vector(2, 3, 4, old, &type));
    expect_bounds(type, 54, 0, 112, 0, 105);
    OK(MPI_Type_vector(3, 1, -2, old, &type));
    expect_bounds(type, 27, -64, 80, -64, 73);
    OK(MPI_Type_indexed(2, (int[]){3, 1}, (int[]){4, 0}, old, &type));
    expect_bounds(type, 36, 0, 112, 0, 105);
    OK(MPI_Type_create_struct(3, (int[]){2, 1, 3}, (MPI_Aint[]){0, 16, 26},
                              (MPI_Datatype[]){MPI_FLOAT, old, MPI_CHAR}, &type));
    expect_bounds(type, 20, 0, 32, 0, 29);
    expect_bounds(old, 9, 0, 16, 0, 9);

    OK(MPI_Type_create_resized(MPI_INT, -3, 9, &old));
    OK(MPI_Type_contiguous(2, old, &type));
    expect_bounds(type, 8, -3, 18, 0, 13);
    expect_bounds(old, 4, -3, 9, 0, 4);
}

static void test_empty_and_backward(void)
{
    MPI_Datatype empty, marked, type;
    OK(MPI_Type_contiguous(0, MPI_DOUBLE, &empty));
    OK(MPI_Type_create_hindexed(3, (int[]){0, 1, 0}, (MPI_Aint[]){-100, 8, 100}, MPI_INT, &type));
    expect_bounds(type, 4, 8, 4, 8, 4);
    OK(MPI_Type_create_struct(2, (int[]){5, 1}, (MPI_Aint[]){-40, 3},
                              (MPI_Datatype[]){empty, MPI_CHAR}, &type));
    expect_bounds(type, 1, 3, 1, 3, 1);
    OK(MPI_Type_vector(4, 0, 7, MPI_INT, &type));
    expect_bounds(type, 0, 0, 0, 0, 0);
    OK(MPI_Type_create_struct(0, NULL, NULL, NULL, &type));
    expect_bounds(type, 0, 0, 0, 0, 0);

    OK(MPI_Type_create_resized(empty, 2, 10, &marked));
    OK(MPI_Type_contiguous(3, marked, &type));
    expect_bounds(type, 0, 2, 30, 0, 0);
    expect_bounds(marked, 0, 2, 10, 0, 0);
    expect_bounds(empty, 0, 0, 0, 0, 0);

    OK(MPI_Type_create_resized(MPI_INT, 0, -8, &marked));
    OK(MPI_Type_contiguous(3, marked, &type));
    expect_bounds(type, 12, -16, 8, -16, 20);
    expect_bounds(marked, 4, 0, -8, 0, 4);
}

static void test_arrays(void)
{
    MPI_Datatype type;
    int sizes[] = {4, 6}, subsizes[] = {2, 3}, starts[] = {1, 2};
    OK(MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &type));
    expect_bounds(type, 24, 0, 96, 32, 36);
    OK(MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_FORTRAN, MPI_INT, &type));
    expect_bounds(type, 24, 0, 96, 36, 40);

    /* Process 1 of 3 has the indices 2, 3 and 8 of 9; process 3 of 4 has none of 5. */
    OK(MPI_Type_create_darray(3, 1, 1, (int[]){9}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                              (int[]){3}, MPI_ORDER_C, MPI_INT, &type));
    expect_bounds(type, 12, 0, 36, 8, 28);
    OK(MPI_Type_create_darray(4, 3, 1, (int[]){5}, (int[]){MPI_DISTRIBUTE_BLOCK},
                              (int[]){MPI_DISTRIBUTE_DFLT_DARG}, (int[]){4}, MPI_ORDER_C, MPI_INT,
                              &type));
    expect_bounds(type, 0, 0, 20, 0, 0);
}

enum { END = -99, ROOM = 16 };
#define LIST(...) ((const MPI_Count[]){__VA_ARGS__, END})
#define NONE ((const MPI_Count[]){END})

static void expect_list(const MPI_Count *found, MPI_Count length, const MPI_Count *wanted)
{
    for (MPI_Count place = 0; place < length; place++)
        EXPECT_EQUAL(found[place], wanted[place]);
    EXPECT_EQUAL(wanted[length], END);
}

/* The short forms must say the same as the large-count ones, or refuse a large type. */
static void expect_short_contents(MPI_Datatype type, const MPI_Count *lengths, const int *integers,
                                  const MPI_Aint *addresses)
{
    int counts[3], combiner, found_integers[ROOM];
    MPI_Aint found_addresses[ROOM];
    MPI_Datatype types[ROOM];
    int code = MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    EXPECT_ERROR(code, lengths[2] ? MPI_ERR_TYPE : MPI_SUCCESS);
    code = MPI_Type_get_contents(type, ROOM, ROOM, ROOM, found_integers, found_addresses, types);
    EXPECT_ERROR(code, lengths[2] ? MPI_ERR_TYPE : MPI_SUCCESS);
    if (lengths[2])
        return;
    EXPECT(counts[0] == lengths[0] && counts[1] == lengths[1] && counts[2] == lengths[3]);
    EXPECT(memcmp(found_integers, integers, (size_t)counts[0] * sizeof *integers) == 0);
    EXPECT(memcmp(found_addresses, addresses, (size_t)counts[1] * sizeof *addresses) == 0);
}

/* For a type whose older types are all MPI_SHORT. Frees it. */
static void expect_contents(MPI_Datatype type, int combiner, const MPI_Count *integers,
                            const MPI_Count *addresses, const MPI_Count *large_counts, int olds)
{
    MPI_Count lengths[4], large[ROOM], widened[ROOM];
    int found_combiner, narrow[ROOM];
    MPI_Aint places[ROOM];
    MPI_Datatype types[ROOM];
    OK(MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2], &lengths[3],
                               &found_combiner));
    EXPECT_EQUAL(found_combiner, combiner);
    OK(MPI_Type_get_contents_c(type, lengths[0], lengths[1], lengths[2], lengths[3], narrow, places,
                               large, types));
    for (int place = 0; place < lengths[0]; place++)
        widened[place] = narrow[place];
    expect_list(widened, lengths[0], integers);
    for (int place = 0; place < lengths[1]; place++)
        widened[place] = places[place];
    expect_list(widened, lengths[1], addresses);
    expect_list(large, lengths[2], large_counts);
    EXPECT_EQUAL(lengths[3], olds);
    for (int place = 0; place < olds; place++)
        EXPECT(types[place] == MPI_SHORT);
    expect_short_contents(type, lengths, narrow, places);
    if (olds)
        OK(MPI_Type_free(&type));
}

enum { BLOCK = MPI_DISTRIBUTE_BLOCK, DEFAULT = MPI_DISTRIBUTE_DFLT_DARG };
static const MPI_Datatype shorts[] = {MPI_SHORT, MPI_SHORT};

static void test_contents(void)
{
    MPI_Datatype type;
    const int lengths[] = {3, 4}, steps[] = {9, -5};
    const MPI_Aint bytes[] = {40, -6};
    OK(MPI_Type_dup(MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_DUP, NONE, NONE, NONE, 1);
    OK(MPI_Type_contiguous(5, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_CONTIGUOUS, LIST(5), NONE, NONE, 1);
    OK(MPI_Type_vector(2, 3, -4, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_VECTOR, LIST(2, 3, -4), NONE, NONE, 1);
    OK(MPI_Type_create_hvector(2, 3, 50, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HVECTOR, LIST(2, 3), LIST(50), NONE, 1);
    OK(MPI_Type_indexed(2, lengths, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_INDEXED, LIST(2, 3, 4, 9, -5), NONE, NONE, 1);
    OK(MPI_Type_create_hindexed(2, lengths, bytes, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HINDEXED, LIST(2, 3, 4), LIST(40, -6), NONE, 1);
    OK(MPI_Type_create_indexed_block(2, 7, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_INDEXED_BLOCK, LIST(2, 7, 9, -5), NONE, NONE, 1);
    OK(MPI_Type_create_hindexed_block(2, 7, bytes, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HINDEXED_BLOCK, LIST(2, 7), LIST(40, -6), NONE, 1);
    OK(MPI_Type_create_struct(2, lengths, bytes, shorts, &type));
    expect_contents(type, MPI_COMBINER_STRUCT, LIST(2, 3, 4), LIST(40, -6), NONE, 2);
    OK(MPI_Type_create_subarray(2, (int[]){8, 9}, lengths, (int[]){1, 2}, MPI_ORDER_C, MPI_SHORT,
                                &type));
    expect_contents(type, MPI_COMBINER_SUBARRAY, LIST(2, 8, 9, 3, 4, 1, 2, MPI_ORDER_C), NONE, NONE,
                    1);
    OK(MPI_Type_create_darray(3, 2, 1, (int[]){20}, (int[]){BLOCK}, (int[]){DEFAULT}, (int[]){3},
                              MPI_ORDER_C, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_DARRAY, LIST(3, 2, 1, 20, BLOCK, DEFAULT, 3, MPI_ORDER_C),
                    NONE, NONE, 1);
    OK(MPI_Type_create_resized(MPI_SHORT, -2, 12, &type));
    expect_contents(type, MPI_COMBINER_RESIZED, NONE, LIST(-2, 12), NONE, 1);
}

static void test_large_contents(void)
{
    MPI_Datatype type;
    const MPI_Count far = 1LL << 40, lengths[] = {3, 4}, steps[] = {far, -5};
    OK(MPI_Type_contiguous_c(far, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_CONTIGUOUS, NONE, NONE, LIST(far), 1);
    OK(MPI_Type_vector_c(2, 3, far, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_VECTOR, NONE, NONE, LIST(2, 3, far), 1);
    OK(MPI_Type_create_hvector_c(far, 3, 50, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HVECTOR, NONE, NONE, LIST(far, 3, 50), 1);
    OK(MPI_Type_indexed_c(2, lengths, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_INDEXED, NONE, NONE, LIST(2, 3, 4, far, -5), 1);
    OK(MPI_Type_create_hindexed_c(2, lengths, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HINDEXED, NONE, NONE, LIST(2, 3, 4, far, -5), 1);
    OK(MPI_Type_create_indexed_block_c(2, 7, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_INDEXED_BLOCK, NONE, NONE, LIST(2, 7, far, -5), 1);
    OK(MPI_Type_create_hindexed_block_c(2, 7, steps, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_HINDEXED_BLOCK, NONE, NONE, LIST(2, 7, far, -5), 1);
    OK(MPI_Type_create_struct_c(2, lengths, steps, shorts, &type));
    expect_contents(type, MPI_COMBINER_STRUCT, NONE, NONE, LIST(2, 3, 4, far, -5), 2);
    OK(MPI_Type_create_subarray_c(2, (MPI_Count[]){far, 9}, lengths, (MPI_Count[]){1, 2},
                                  MPI_ORDER_C, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_SUBARRAY, LIST(2, MPI_ORDER_C), NONE,
                    LIST(far, 9, 3, 4, 1, 2), 1);
    OK(MPI_Type_create_darray_c(3, 2, 1, &far, (int[]){BLOCK}, (int[]){DEFAULT}, (int[]){3},
                                MPI_ORDER_C, MPI_SHORT, &type));
    expect_contents(type, MPI_COMBINER_DARRAY, LIST(3, 2, 1, BLOCK, DEFAULT, 3, MPI_ORDER_C), NONE,
                    LIST(far), 1);
    OK(MPI_Type_create_resized_c(MPI_SHORT, -2, far, &type));
    expect_contents(type, MPI_COMBINER_RESIZED, NONE, NONE, LIST(-2, far), 1);
}

static int combiner_of(MPI_Datatype type)
{
    int combiner;
    OK(MPI_Type_get_envelope(type, &(int){0}, &(int){0}, &(int){0}, &combiner));
    return combiner;
}

static void test_contents_outlive_their_handles(void)
{
    MPI_Datatype old = double_and_char(), type, first, second;
    OK(MPI_Type_contiguous(2, old, &type));
    OK(MPI_Type_free(&old));
    OK(MPI_Type_get_contents(type, 1, 0, 1, &(int){0}, NULL, &first));
    OK(MPI_Type_get_contents(type, 1, 0, 1, &(int){0}, NULL, &second));
    EXPECT_FAILURE(MPI_Type_get_contents(type, 0, 0, 1, NULL, NULL, &old), MPI_ERR_ARG,
                   "max_integers");
    OK(MPI_Type_free(&type));
    expect_bounds(first, 9, 0, 16, 0, 9);
    EXPECT_EQUAL(combiner_of(second), MPI_COMBINER_STRUCT);
    expect_bounds(second, 9, 0, 16, 0, 9);

    EXPECT_EQUAL(combiner_of(MPI_DOUBLE_INT), MPI_COMBINER_NAMED);
    EXPECT_FAILURE(MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE,
                   "MPI_INT");
}

static int size_of(MPI_Datatype type)
{
    int bytes;
    OK(MPI_Type_size(type, &bytes));
    return bytes;
}

static void test_unnamed_predefined(void)
{
    MPI_Datatype type, again;
    OK(MPI_Type_create_f90_integer(10, &type));
    EXPECT_EQUAL(size_of(type), 8);
    expect_contents(type, MPI_COMBINER_F90_INTEGER, LIST(10), NONE, NONE, 0);
    OK(MPI_Type_create_f90_real(6, MPI_UNDEFINED, &type));
    EXPECT_EQUAL(size_of(type), 4);
    expect_contents(type, MPI_COMBINER_F90_REAL, LIST(6, MPI_UNDEFINED), NONE, NONE, 0);
    OK(MPI_Type_create_f90_complex(7, 30, &type));
    EXPECT_EQUAL(size_of(type), 16);
    expect_contents(type, MPI_COMBINER_F90_COMPLEX, LIST(7, 30), NONE, NONE, 0);
    OK(MPI_Type_create_f90_complex(7, 30, &again));
    EXPECT(again == type);
    EXPECT_FAILURE(MPI_Type_free(&again), MPI_ERR_TYPE, "predefined");
    EXPECT_FAILURE(MPI_Type_create_f90_real(99, 1, &type), MPI_ERR_ARG, "99");

    OK(MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type));
    EXPECT(type == MPI_REAL8);
    EXPECT_FAILURE(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 3, &type), MPI_ERR_ARG, "3");

    OK(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type));
    EXPECT(type == MPI_DOUBLE_INT);
    OK(MPI_Type_get_value_index(MPI_FLOAT, MPI_UINT64_T, &type));
    EXPECT(size_of(type) == 12 && combiner_of(type) == MPI_COMBINER_VALUE_INDEX);
    OK(MPI_Type_get_value_index(MPI_INT, MPI_BYTE, &type));
    EXPECT(type == MPI_DATATYPE_NULL);
}

static void test_commit_and_dup(void)
{
    char data[16] = {0}, packed[16];
    MPI_Datatype type = double_and_char(), early, late;
    OK(MPI_Type_dup(type, &early));
    EXPECT_ERROR(MPI_Pack(data, 1, type, packed, 16, &(int){0}, MPI_COMM_SELF), MPI_ERR_TYPE);
    OK(MPI_Type_commit(&type));
    OK(MPI_Type_commit(&type));
    OK(MPI_Type_dup(type, &late));
    MPI_Datatype freed = type;
    OK(MPI_Type_free(&type));
    EXPECT_ERROR(MPI_Type_size(freed, &(int){0}), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Pack(data, 1, early, packed, 16, &(int){0}, MPI_COMM_SELF), MPI_ERR_TYPE);
    OK(MPI_Pack(data, 1, late, packed, 16, &(int){0}, MPI_COMM_SELF));
    expect_bounds(early, 9, 0, 16, 0, 9);
    expect_bounds(late, 9, 0, 16, 0, 9);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_examples_of_the_standard();
    test_empty_and_backward();
    test_arrays();
    test_contents();
    test_large_contents();
    test_contents_outlive_their_handles();
    test_unnamed_predefined();
    test_commit_and_dup();
    return MPI_Finalize();
}
