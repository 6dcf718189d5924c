/* Offsets over 4 GiB, in a file of holes; and, given "whole", one transfer of that size. */
// run: -n 2
// long: -n 1 -- whole
#include "files.h"

static const MPI_Count BYTES = (1LL << 32) + 4099, STEP = 1000003;

static void check_far_end(MPI_File file)
{
    int words[6] = {rank, rank + 2, rank + 4};
    MPI_Status status;
    MPI_Offset position;
    interleave(file, 1, MPI_INT, "native");
    OK(MPI_File_write_at_all(file, BYTES, words, 3, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &position));
    EXPECT(position == BYTES + 3 && size_of(file) == 8 * position);
    OK(MPI_File_set_view(file, 8 * BYTES, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_read(file, words, 6, MPI_INT, &status));
    EXPECT(count_of(&status, MPI_INT) == 6 && !memcmp(words, (int[]){0, 1, 2, 3, 4, 5}, 24));
}

static void check_whole(MPI_File file)
{
    char *data = allocate((size_t)BYTES + 1);
    MPI_Status status;
    MPI_Request request;
    for (MPI_Count at = BYTES - 1; at >= 0; at -= STEP)
        data[at] = (char)(1 + at % 61);
    OK(MPI_File_write_all_c(file, data, BYTES, MPI_BYTE, &status));
    EXPECT(count_of(&status, MPI_BYTE) == BYTES && size_of(file) == BYTES);
    OK(MPI_File_iread_at_c(file, 1, data, BYTES, MPI_BYTE, &request));
    OK(MPI_Wait(&request, &status));
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), BYTES - 1);
    for (MPI_Count at = BYTES - 1; at > 1; at -= STEP)
        EXPECT(data[at - 1] == 1 + at % 61 && data[at - 2] == 0);
    free(data);
}

int main(int argc, char **argv)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_File file = open_file("data", SCRATCH);
    (argc == 2 && strcmp(argv[1], "whole") == 0 ? check_whole : check_far_end)(file);
    OK(MPI_File_close(&file));
    return finish_in_folder();
}
