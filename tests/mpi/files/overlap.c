/* Views whose tiles overlap: a write that would touch a byte twice is refused, and no other. */
// run: -n 2
// run: -n 2 --mca sharedfp p2p
#include "files.h"

#define REFUSED(call) EXPECT_FAILURE(call, MPI_ERR_TYPE, "twice")

enum { WORDS = 200 };

static int words[WORDS];

/* Each tile has `count` integers, `stride` integers apart. */
static void set_tiles(MPI_File file, int count, int stride, MPI_Aint extent)
{
    MPI_Datatype vector, tile;
    MPI_Type_vector(count, 1, stride, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, extent, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL));
    MPI_Type_free(&vector);
    MPI_Type_free(&tile);
}

static int waited(int code, MPI_Request *request)
{
    return code == MPI_SUCCESS ? MPI_Wait(request, MPI_STATUS_IGNORE) : code;
}

static void expect_shared_position(MPI_File file, MPI_Offset wanted)
{
    MPI_Offset shared;
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_File_get_position_shared(file, &shared));
    EXPECT_EQUAL(shared, wanted);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void test_past_the_largest_offset(MPI_File file)
{
    const MPI_Offset last = INT64_MAX / 4 - 2;
    MPI_Request request;
    set_tiles(file, 1, 1, 4);
    OK(MPI_File_seek_shared(file, last, MPI_SEEK_SET));
    EXPECT_ERROR(MPI_File_write_shared(file, words, 9, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_iwrite_shared(file, words, 9, MPI_INT, &request), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_write_ordered(file, words, 9, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    expect_shared_position(file, last);
}

static void test_the_last_tile(MPI_File file, MPI_Aint extent)
{
    const MPI_Offset last = (INT64_MAX - (MPI_Offset)sizeof(int)) / extent;
    MPI_Offset byte;
    set_tiles(file, 1, 1, extent);
    OK(MPI_File_get_byte_offset(file, last, &byte));
    EXPECT_EQUAL(byte, last * extent);
    EXPECT_FAILURE(MPI_File_get_byte_offset(file, last + 1, &byte), MPI_ERR_ARG, "largest");
}

static void test_every_form(MPI_File file, int count)
{
    MPI_Request request;
    MPI_Status *const none = MPI_STATUS_IGNORE;
    REFUSED(MPI_File_write(file, words, count, MPI_INT, none));
    REFUSED(MPI_File_write_at(file, 1, words, count, MPI_INT, none));
    REFUSED(MPI_File_write_shared(file, words, count, MPI_INT, none));
    REFUSED(MPI_File_write_all(file, words, rank ? count : 0, MPI_INT, none));
    REFUSED(MPI_File_write_at_all(file, 1, words, count, MPI_INT, none));
    REFUSED(MPI_File_write_ordered(file, words, count, MPI_INT, none));
    REFUSED(waited(MPI_File_iwrite(file, words, count, MPI_INT, &request), &request));
    REFUSED(waited(MPI_File_iwrite_at(file, 1, words, count, MPI_INT, &request), &request));
    REFUSED(waited(MPI_File_iwrite_shared(file, words, count, MPI_INT, &request), &request));
    REFUSED(waited(MPI_File_iwrite_all(file, words, count, MPI_INT, &request), &request));
    REFUSED(waited(MPI_File_iwrite_at_all(file, 1, words, count, MPI_INT, &request), &request));
    OK(MPI_File_write_all_begin(file, words, count, MPI_INT));
    REFUSED(MPI_File_write_all_end(file, words, none));
    REFUSED(MPI_File_write_ordered_begin(file, words, count, MPI_INT));
    EXPECT_EQUAL(size_of(file), 0);
    expect_shared_position(file, 0);
}

static bool touches_twice(int count, int stride, int extent, int offset, int length)
{
    bool touched[1000] = {false};
    for (int item = offset; item < offset + length; item++)
        for (int byte = 0; byte < 4; byte++) {
            bool *seen = &touched[item / count * extent + item % count * stride * 4 + byte];
            if (*seen)
                return true;
            *seen = true;
        }
    return false;
}

static void test_against_model(MPI_File file, int count, int stride, int extent)
{
    set_tiles(file, count, stride, extent);
    for (int offset = 0; offset <= count; offset++)
        for (int length = 1 + rank; length < 24; length += size) {
            int code = MPI_File_write_at(file, offset, words, length, MPI_INT, MPI_STATUS_IGNORE);
            EXPECT_ERROR(code, touches_twice(count, stride, extent, offset, length) ? MPI_ERR_TYPE
                                                                                    : MPI_SUCCESS);
        }
}

static void test_reading(MPI_File file)
{
    int found[6];
    set_tiles(file, 1, 1, 4);
    OK(MPI_File_write_at_all(file, 0, (int[]){1, 2, 3, 4}, rank ? 0 : 4, MPI_INT,
                             MPI_STATUS_IGNORE));
    publish(file);
    set_tiles(file, 2, 1, 4);
    OK(MPI_File_read_all(file, found, 6, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(memcmp(found, (int[]){1, 2, 2, 3, 3, 4}, sizeof found) == 0);
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_File file = open_file("data", SCRATCH);
    set_tiles(file, 2, 1, 4);
    test_every_form(file, 4);
    test_every_form(file, WORDS);
    /* Each rank fills one tile, so only the ranks' parts together overlap. */
    set_tiles(file, WORDS, 1, 4);
    REFUSED(MPI_File_write_ordered(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    expect_shared_position(file, 0);
    test_past_the_largest_offset(file);
    test_the_last_tile(file, 4);
    test_the_last_tile(file, 1000);
    for (int count = 1; count <= 3; count++)
        for (int stride = 1; stride <= 5; stride += 2)
            for (int extent = 0; extent <= 16; extent += 2)
                test_against_model(file, count, stride, extent);
    test_reading(file);
    OK(MPI_File_close(&file));
    return finish_in_folder();
}
