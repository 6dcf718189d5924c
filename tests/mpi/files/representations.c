/* Files in external32, and in representations that the program registers. */
// run: -n 1
// run: -n 3
#include "files.h"
#include "mpi/datatypes/external32.h"

static void test_external32_table(void)
{
    MPI_File file = open_file("data", SCRATCH);
    for (const literal *each = literals; each < literals + LENGTH(literals); each++) {
        char stored[200], value[32] = {0};
        MPI_Aint extent;
        MPI_Status status;
        OK(MPI_File_set_size(file, 0));
        OK(MPI_File_set_view(file, 1, each->type, each->type, "external32", MPI_INFO_NULL));
        OK(MPI_File_get_type_extent(file, each->type, &extent));
        EXPECT_EQUAL(extent, each->length);
        OK(MPI_File_write_ordered(file, each->value, 1, each->type, MPI_STATUS_IGNORE));
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_EQUAL(read_plainly("data", stored, sizeof stored), 1 + size * extent);
        EXPECT(memcmp(stored + 1 + rank * extent, each->bytes, (size_t)extent) == 0);
        OK(MPI_File_read_at(file, size - 1, value, 1, each->type, &status));
        EXPECT(count_of(&status, each->type) == 1 && equals_literal(value, each));
    }
    OK(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "external32", MPI_INFO_NULL));
    EXPECT_FAILURE(
        MPI_File_write_all(file, &(long){rank ? 0 : 1L << 40}, 1, MPI_LONG, MPI_STATUS_IGNORE),
        MPI_ERR_CONVERSION, "1099511627776");
    OK(MPI_File_close(&file));
}

/* Strides in extents shrink with the elements, and strides in bytes stay. */
static void test_extents(void)
{
    MPI_Datatype types[2];
    MPI_File file = open_file("data", SCRATCH);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    OK(MPI_Type_vector(2, 1, 3, MPI_LONG, &types[0]));
    OK(MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &types[1]));
    for (int which = 0; which < 2; which++) {
        MPI_Aint extent;
        OK(MPI_Type_commit(&types[which]));
        OK(MPI_File_get_type_extent(file, types[which], &extent));
        EXPECT_EQUAL(extent, which ? 28 : 16);
        OK(MPI_Type_free(&types[which]));
    }
    OK(MPI_File_close(&file));
}

/* In "triple", an int takes three bytes, the highest first. */
static int state;

static int triple_extent(MPI_Datatype type, MPI_Aint *extent, void *given)
{
    EXPECT(given == &state);
    *extent = 3;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int *int_at(void *buffer, MPI_Datatype type, MPI_Offset position)
{
    MPI_Aint extent;
    OK(MPI_Type_get_extent(type, &(MPI_Aint){0}, &extent));
    return (int *)((char *)buffer + position * extent);
}

static int read_triples(void *buffer, MPI_Datatype type, int count, void *stored,
                        MPI_Offset position, void *given)
{
    EXPECT(given == &state);
    for (const unsigned char *bytes = stored; count-- > 0; bytes += 3)
        *int_at(buffer, type, position++) = bytes[0] << 16 | bytes[1] << 8 | bytes[2];
    return MPI_SUCCESS;
}

static int write_triples(void *buffer, MPI_Datatype type, int count, void *stored,
                         MPI_Offset position, void *given)
{
    EXPECT(given == &state);
    for (unsigned char *bytes = stored; count-- > 0;) {
        int value = *int_at(buffer, type, position++);
        if (value >> 24)
            return MPI_ERR_ARG;
        for (int shift = 16; shift >= 0; shift -= 8)
            *bytes++ = (unsigned char)(value >> shift);
    }
    return MPI_SUCCESS;
}

enum { ITEMS = 400000, BLOCK = 1000 }; /* more than is converted at once */

/* The items lie two ints apart in memory. Each holds its own place in the file. */
static void check_triples(MPI_File file, MPI_Datatype spaced, bool collective)
{
    static int words[2 * ITEMS];
    MPI_Status status;
    MPI_Request request;
    for (int word = 0; word < 2 * ITEMS; word += 2)
        words[word] = (word / 2 / BLOCK * size + rank) * BLOCK + word / 2 % BLOCK;
    OK(MPI_File_set_size(file, 0));
    OK((collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, words, ITEMS, spaced,
                                                                &status));
    EXPECT_EQUAL(count_of(&status, spaced), ITEMS);
    MPI_Barrier(MPI_COMM_WORLD);
    unsigned char *stored = allocate((size_t)3 * ITEMS * size + 1), *bytes = stored;
    EXPECT_EQUAL(read_plainly("data", stored, (size_t)3 * ITEMS * size + 1), 3 * ITEMS * size);
    for (int item = 0; item < ITEMS * size; item++, bytes += 3)
        EXPECT_EQUAL(bytes[0] << 16 | bytes[1] << 8 | bytes[2], item);
    free(stored);

    OK((collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, 0, words + 1, ITEMS, spaced,
                                                                &request));
    OK(MPI_Wait(&request, &status));
    EXPECT_EQUAL(count_of(&status, spaced), ITEMS);
    for (int word = 0; word < 2 * ITEMS; word += 2) {
        EXPECT_EQUAL(words[word + 1], words[word]);
        words[word + 1] = -1;
    }
}

static void test_registered(void)
{
    MPI_Datatype spaced;
    OK(MPI_Register_datarep("triple", read_triples, write_triples, triple_extent, &state));
    EXPECT_ERROR(MPI_Register_datarep("triple", read_triples, write_triples, triple_extent, NULL),
                 MPI_ERR_DUP_DATAREP);
    EXPECT_ERROR(MPI_Register_datarep("native", read_triples, write_triples, triple_extent, NULL),
                 MPI_ERR_DUP_DATAREP);
    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
    OK(MPI_Type_commit(&spaced));
    MPI_File file = open_file("data", SCRATCH);
    interleave(file, BLOCK, MPI_INT, "triple");
    check_triples(file, spaced, false);
    check_triples(file, spaced, true);
    EXPECT_FAILURE(
        MPI_File_write_all(file, &(int){rank ? 0 : 1 << 24}, 1, MPI_INT, MPI_STATUS_IGNORE),
        MPI_ERR_CONVERSION, "write function of \"triple\"");
    EXPECT_FAILURE(MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, "triple", MPI_INFO_NULL),
                   MPI_ERR_CONVERSION, "MPI_FLOAT");
    OK(MPI_File_close(&file));
    OK(MPI_Type_free(&spaced));
}

static int native_extent(MPI_Datatype type, MPI_Aint *extent, void *given)
{
    (void)given;
    return MPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

static void test_without_conversion(void)
{
    int found[4] = {0};
    OK(MPI_Register_datarep_c("plain", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
                              native_extent, NULL));
    MPI_File file = open_file("data", SCRATCH);
    interleave(file, 1, MPI_INT, "plain");
    OK(MPI_File_write_all(file, &(int){rank + 70000}, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(read_plainly("data", found, sizeof found) == 4L * size && found[rank] == rank + 70000);
    OK(MPI_File_read_at_all(file, 0, found, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(found[0], rank + 70000);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    test_external32_table();
    test_extents();
    test_registered();
    test_without_conversion();
    return finish_in_folder();
}
