/* Types at the limits: deep, huge, too large to measure, and made from wrong arguments. */
// run: -n 1
#include <limits.h>

#include "mpi/outcome.h"

enum { DEEPEST = 512 };

/* Each level adds a byte and a hole, so that no two loops can be joined. */
static void test_nesting(void)
{
    static char data[2 * DEEPEST + 2], packed[DEEPEST + 1];
    MPI_Datatype type = MPI_CHAR, deeper;
    for (int level = 1; level <= DEEPEST; level++) {
        OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 2},
                                  (MPI_Datatype[]){MPI_CHAR, type}, &deeper));
        if (level > 1)
            OK(MPI_Type_free(&type));
        type = deeper;
    }
    EXPECT_FAILURE(MPI_Type_contiguous(2, type, &deeper), MPI_ERR_TYPE, "512 levels");
    for (int byte = 0; byte < LENGTH(data); byte++)
        data[byte] = (char)(byte % 101);
    OK(MPI_Type_commit(&type));
    OK(MPI_Pack(data, 1, type, packed, sizeof packed, &(int){0}, MPI_COMM_SELF));
    for (int byte = 0; byte < LENGTH(packed); byte++)
        EXPECT_EQUAL(packed[byte], 2 * byte % 101);
    OK(MPI_Type_free(&type));
}

/* No machine could hold a list of these blocks, so commit must make a loop of them. */
static void test_huge_regular_types(void)
{
    MPI_Datatype row, plane, cyclic;
    MPI_Count bytes, lb, extent;
    int narrow;
    OK(MPI_Type_vector(1 << 28, 1, 2, MPI_INT, &row));
    OK(MPI_Type_vector(1 << 28, 1, 3, row, &plane));
    OK(MPI_Type_commit(&plane));
    OK(MPI_Type_size_c(plane, &bytes));
    EXPECT_EQUAL(bytes, 1LL << 58);
    OK(MPI_Type_get_extent_c(plane, &lb, &extent));
    EXPECT_EQUAL(extent, ((3LL << 28) - 2) * ((8LL << 28) - 4));
    OK(MPI_Type_size(plane, &narrow));
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);
    OK(MPI_Pack_size(1, plane, MPI_COMM_SELF, &narrow));
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);

    MPI_Status status = {0};
    OK(MPI_Status_set_elements_c(&status, plane, (1LL << 40) + 3));
    OK(MPI_Get_elements_c(&status, plane, &bytes));
    EXPECT_EQUAL(bytes, (1LL << 40) + 3);
    OK(MPI_Get_elements(&status, plane, &narrow));
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);
    EXPECT_ERROR(MPI_Pack_size_c(64, plane, MPI_COMM_SELF, &bytes), MPI_ERR_COUNT);

    OK(MPI_Type_create_darray_c(3, 0, 1, (MPI_Count[]){(6LL << 50) + 1},
                                (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2}, (int[]){3}, MPI_ORDER_C,
                                MPI_CHAR, &cyclic));
    OK(MPI_Type_commit(&cyclic));
    OK(MPI_Type_size_c(cyclic, &bytes));
    EXPECT_EQUAL(bytes, (2LL << 50) + 1);
    OK(MPI_Type_free(&row));
    OK(MPI_Type_free(&plane));
    OK(MPI_Type_free(&cyclic));
}

#define TOO_LARGE(call) EXPECT_FAILURE(call, MPI_ERR_VALUE_TOO_LARGE, "64 bits")

static void test_overflows(void)
{
    const MPI_Count most = INT64_MAX, sides[] = {1LL << 32, 1LL << 32}, ones[] = {1, 1};
    MPI_Datatype type = MPI_DATATYPE_NULL;
    TOO_LARGE(MPI_Type_contiguous_c(most / 4 + 1, MPI_INT, &type));
    TOO_LARGE(MPI_Type_vector_c(sides[0], sides[1], 0, MPI_CHAR, &type));
    TOO_LARGE(MPI_Type_vector_c(2, 1, most / 2, MPI_INT, &type));
    TOO_LARGE(MPI_Type_create_hvector_c(3, 1, -most, MPI_CHAR, &type));
    TOO_LARGE(MPI_Type_create_hindexed_c(2, ones, (MPI_Count[]){-most, most - 1}, MPI_CHAR, &type));
    TOO_LARGE(MPI_Type_indexed_c(2, (MPI_Count[]){most, 1}, ones, MPI_CHAR, &type));
    TOO_LARGE(MPI_Type_create_resized_c(MPI_INT, most, 1, &type));
    TOO_LARGE(MPI_Type_create_subarray_c(2, sides, ones, ones, MPI_ORDER_C, MPI_CHAR, &type));
    EXPECT(type == MPI_DATATYPE_NULL);
}

static int make_subarray(int side, int length, int start, int order)
{
    return MPI_Type_create_subarray(1, &side, &length, &start, order, MPI_INT, &(MPI_Datatype){0});
}

static int make_darray(int process, int distribution, int argument, int processes)
{
    return MPI_Type_create_darray(2, process, 1, (int[]){10}, &distribution, &argument, &processes,
                                  MPI_ORDER_C, MPI_INT, &(MPI_Datatype){0});
}

static void test_wrong_arguments(void)
{
    MPI_Datatype type = MPI_INT;
    EXPECT_FAILURE(MPI_Type_free(&type), MPI_ERR_TYPE, "MPI_INT");
    EXPECT_FAILURE(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "-1");
    EXPECT_FAILURE(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE, "oldtype");
    EXPECT_FAILURE(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_ARG, "blocklength");
    EXPECT_FAILURE(MPI_Type_indexed(2, (int[]){1, -3}, (int[]){0, 1}, MPI_INT, &type), MPI_ERR_ARG,
                   "[1] is -3");
    EXPECT_FAILURE(MPI_Type_indexed(1, (int[]){1}, NULL, MPI_INT, &type), MPI_ERR_ARG, "NULL");
    EXPECT_ERROR(MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0},
                                        (MPI_Datatype[]){MPI_DATATYPE_NULL}, &type),
                 MPI_ERR_TYPE);
    EXPECT_FAILURE(make_subarray(0, 0, 0, MPI_ORDER_C), MPI_ERR_ARG, "array_of_sizes[0]");
    EXPECT_FAILURE(make_subarray(5, 3, 3, MPI_ORDER_C), MPI_ERR_ARG, "does not fit");
    EXPECT_FAILURE(make_subarray(5, 3, -1, MPI_ORDER_C), MPI_ERR_ARG, "does not fit");
    EXPECT_FAILURE(make_subarray(5, 3, 1, INT_MAX), MPI_ERR_ARG, "order");
    EXPECT_FAILURE(make_darray(2, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_ARG, "rank is 2");
    EXPECT_FAILURE(make_darray(0, MPI_DISTRIBUTE_BLOCK, 4, 2), MPI_ERR_ARG, "at least 5");
    EXPECT_FAILURE(make_darray(0, MPI_DISTRIBUTE_CYCLIC, 1, 3), MPI_ERR_ARG, "array_of_psizes");
    EXPECT_FAILURE(make_darray(0, INT_MAX, 1, 2), MPI_ERR_ARG, "array_of_distribs[0]");
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_nesting();
    test_huge_regular_types();
    test_overflows();
    test_wrong_arguments();
    return MPI_Finalize();
}
