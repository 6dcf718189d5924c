/* MPI_Pack and its relatives, and counting the elements of a message. */
// run: -n 1
#include "external32.h"
#include "mpi/outcome.h"

static const char PORTABLE[] = "external32";

static void test_pack_in_turns(void)
{
    int grid[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, room, position = 0;
    char packed[64];
    MPI_Datatype column, absolute;
    MPI_Aint address;
    OK(MPI_Type_vector(3, 1, 3, MPI_INT, &column));
    OK(MPI_Get_address(&grid[2][0], &address));
    OK(MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute));
    OK(MPI_Type_commit(&column));
    OK(MPI_Type_commit(&absolute));
    OK(MPI_Pack_size(1, column, MPI_COMM_SELF, &room));
    OK(MPI_Pack("x", 1, MPI_CHAR, packed, sizeof packed, &position, MPI_COMM_SELF));
    OK(MPI_Pack(&grid[0][1], 1, column, packed, sizeof packed, &position, MPI_COMM_SELF));
    EXPECT_EQUAL(position, 1 + room);
    OK(MPI_Pack(MPI_BOTTOM, 1, absolute, packed, sizeof packed, &position, MPI_COMM_SELF));
    OK(MPI_Pack(NULL, 0, MPI_INT, packed, position, &position, MPI_COMM_SELF));

    int flat[4], bytes = position;
    position = 1;
    OK(MPI_Unpack(packed, bytes, &position, flat, 4, MPI_INT, MPI_COMM_SELF));
    EXPECT(packed[0] == 'x' && position == bytes);
    EXPECT(memcmp(flat, (int[]){2, 5, 8, 7}, sizeof flat) == 0);

    /* What was packed may be received as typed data. */
    OK(MPI_Sendrecv(packed + 1, room, MPI_PACKED, 0, 0, &grid[0][2], 1, column, 0, 0, MPI_COMM_SELF,
                    MPI_STATUS_IGNORE));
    EXPECT(memcmp(grid, (int[]){1, 2, 2, 4, 5, 5, 7, 8, 8}, sizeof grid) == 0);
    OK(MPI_Type_free(&column));
    OK(MPI_Type_free(&absolute));
}

static void test_short_buffers(void)
{
    char packed[9] = "12345678";
    int data[2] = {-1, -1}, position = 1;
    MPI_Aint wide = 1;
    EXPECT_FAILURE(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, MPI_COMM_SELF),
                   MPI_ERR_TRUNCATE, "8 bytes");
    EXPECT_ERROR(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, MPI_COMM_SELF),
                 MPI_ERR_TRUNCATE);
    EXPECT_ERROR(MPI_Pack_external(PORTABLE, data, 2, MPI_INT, packed, 8, &wide), MPI_ERR_TRUNCATE);
    EXPECT_ERROR(MPI_Unpack_external(PORTABLE, packed, 8, &wide, data, 2, MPI_INT),
                 MPI_ERR_TRUNCATE);
    EXPECT_ERROR(MPI_Pack(data, 0, MPI_INT, packed, 8, &(int){9}, MPI_COMM_SELF), MPI_ERR_ARG);
    EXPECT_FAILURE(MPI_Pack_external("xdr", data, 1, MPI_INT, packed, 8, &wide),
                   MPI_ERR_UNSUPPORTED_DATAREP, "xdr");
    EXPECT(position == 1 && wide == 1 && data[0] == -1 && strcmp(packed, "12345678") == 0);
}

static void test_external32_table(void)
{
    for (const literal *each = literals; each < literals + LENGTH(literals); each++) {
        char packed[40] = {0}, value[32] = {0};
        MPI_Aint bytes, position = 1;
        OK(MPI_Pack_external_size(PORTABLE, 3, each->type, &bytes));
        EXPECT_EQUAL(bytes, 3 * each->length);
        OK(MPI_Pack_external(PORTABLE, each->value, 1, each->type, packed, 40, &position));
        EXPECT_EQUAL(position, 1 + each->length);
        EXPECT(memcmp(packed + 1, each->bytes, (size_t)each->length) == 0);
        position = 0;
        OK(MPI_Unpack_external(PORTABLE, each->bytes, each->length, &position, value, 1,
                               each->type));
        EXPECT(position == each->length && equals_literal(value, each));
    }
}

static int export_one(const void *value, MPI_Datatype type)
{
    return MPI_Pack_external(PORTABLE, value, 1, type, (char[8]){0}, 8, &(MPI_Aint){0});
}

static void test_external32_ranges(void)
{
    OK(export_one(&(long){INT32_MAX}, MPI_LONG));
    EXPECT_FAILURE(export_one(&(long){INT32_MAX + 1L}, MPI_LONG), MPI_ERR_CONVERSION, "2147483648");
    EXPECT_FAILURE(export_one(&(long){INT32_MIN - 1L}, MPI_LONG), MPI_ERR_CONVERSION,
                   "-2147483649");
    EXPECT_ERROR(export_one(&(long){1L << 32}, MPI_UNSIGNED_LONG), MPI_ERR_CONVERSION);
    EXPECT_ERROR(export_one(&(wchar_t){0x10000}, MPI_WCHAR), MPI_ERR_CONVERSION);

    int32_t truths[2];
    OK(MPI_Unpack_external(PORTABLE, "\x80\0\0\0\0\0\0\0", 8, &(MPI_Aint){0}, truths, 2,
                           MPI_LOGICAL));
    EXPECT(truths[0] == 1 && truths[1] == 0);
}

/* Receives so many bytes as items of the type. */
static void expect_counts(MPI_Datatype type, int bytes, int items, int elements)
{
    static char sent[100], received[200];
    MPI_Status status;
    int found;
    OK(MPI_Sendrecv(sent, bytes, MPI_PACKED, 0, 0, received, 4, type, 0, 0, MPI_COMM_SELF,
                    &status));
    OK(MPI_Get_count(&status, type, &found));
    EXPECT_EQUAL(found, items);
    OK(MPI_Get_elements(&status, type, &found));
    EXPECT_EQUAL(found, elements);
}

static void test_counts(void)
{
    MPI_Datatype mixed, empty;
    OK(MPI_Type_create_struct(3, (int[]){2, 0, 1}, (MPI_Aint[]){0, 4, 8},
                              (MPI_Datatype[]){MPI_SHORT, MPI_INT, MPI_DOUBLE}, &mixed));
    OK(MPI_Type_contiguous(0, MPI_INT, &empty));
    OK(MPI_Type_commit(&mixed));
    OK(MPI_Type_commit(&empty));
    expect_counts(mixed, 0, 0, 0);
    expect_counts(mixed, 2, MPI_UNDEFINED, 1);
    expect_counts(mixed, 24, 2, 6);
    expect_counts(mixed, 28, MPI_UNDEFINED, 8);
    expect_counts(mixed, 30, MPI_UNDEFINED, MPI_UNDEFINED);
    expect_counts(empty, 0, 0, 0);
    expect_counts(MPI_DOUBLE_INT, 24, 2, 4);
    expect_counts(MPI_DOUBLE_INT, 20, MPI_UNDEFINED, 3);
    expect_counts(MPI_2INT, 12, MPI_UNDEFINED, 3);
    expect_counts(MPI_C_DOUBLE_COMPLEX, 32, 2, 2);
    OK(MPI_Type_free(&mixed));
    OK(MPI_Type_free(&empty));
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_pack_in_turns();
    test_short_buffers();
    test_external32_table();
    test_external32_ranges();
    test_counts();
    return MPI_Finalize();
}
