/* For the scripts beside it: surroundings ACTION PATH. */
#include <signal.h>

#include "files.h"

#define NO_SPACE(call) EXPECT_FAILURE(call, MPI_ERR_NO_SPACE, "data\": No space left on device")

/* On a file system of less than 2 MiB. */
static void fill(const char *path)
{
    enum { WORDS = 1 << 19 };
    static int words[WORDS];
    MPI_Request request;
    MPI_File file = open_file(path, SCRATCH);
    NO_SPACE(MPI_File_write_shared(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_iwrite(file, words, WORDS, MPI_INT, &request));
    NO_SPACE(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_File_seek_shared(file, 1 << 30, MPI_SEEK_SET));
    NO_SPACE(MPI_File_write_ordered(file, words, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_set_size(file, 0));
    NO_SPACE(MPI_File_preallocate(file, sizeof words));
    interleave(file, 2, MPI_INT, "native");
    NO_SPACE(MPI_File_write_all(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    NO_SPACE(MPI_File_write_at(file, 0, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write_all_begin(file, words, WORDS, MPI_INT));
    NO_SPACE(MPI_File_write_all_end(file, words, MPI_STATUS_IGNORE));

    /* In a sparse file, it is the stores through a mapping that find the disk full. */
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_set_size(file, (MPI_Offset)sizeof words * size));
    NO_SPACE(MPI_File_write_at_all(file, 0, words, rank ? 0 : WORDS, MPI_INT, MPI_STATUS_IGNORE));

    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_write_at_all(file, 0, words, 1000, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(size_of(file), 4000 * size);
    OK(MPI_File_close(&file));
}

/* Reads without the shared pointer, which must work, and then with it. */
static void read_both_ways(const char *path)
{
    char letter = 0;
    MPI_File file = open_file(path, MPI_MODE_RDONLY);
    OK(MPI_File_read_all(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE));
    int code = explained(MPI_File_read_shared(file, &(char){0}, 1, MPI_CHAR, MPI_STATUS_IGNORE));
    if (rank == 0)
        printf("%c %s %s\n", letter, hint_of(file, "weft_sharedfp"), code ? "failed" : "worked");
    OK(MPI_File_close(&file));
}

static void die_while_writing(const char *path)
{
    MPI_File file = open_file(path, MAKE);
    OK(MPI_File_write_ordered(file, "k", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    EXPECT_EQUAL(argc, 3);
    MPI_File file;
    MPI_Win win;
    if (strcmp(argv[1], "fill") == 0)
        fill(argv[2]);
    else if (strcmp(argv[1], "read") == 0)
        read_both_ways(argv[2]);
    else if (strcmp(argv[1], "die") == 0)
        die_while_writing(argv[2]);
    else if (strcmp(argv[1], "window") == 0)
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win) || MPI_Win_free(&win));
    else
        EXPECT_FAILURE(MPI_File_open(MPI_COMM_WORLD, argv[2], MAKE, MPI_INFO_NULL, &file),
                       MPI_ERR_READ_ONLY, "Read-only file system");
    return MPI_Finalize();
}
