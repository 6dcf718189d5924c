/* For the scripts beside it, which start the ranks in two mounts of one folder. Rank 0 is in one,
   and the last rank in the other. An argument ("names", "data", "own") runs only that part. */
#include "files.h"

enum { BYTES = 3 * 4096 };

/* Each rank caches the pages, and then all write bytes of their own in them. */
static void test_separate_opens(MPI_Comm comm, int mode)
{
    static char found[BYTES];
    MPI_File file = open_file("data", MAKE);
    memset(found, '.', BYTES);
    OK(MPI_File_write_at_all(file, 0, found, rank ? 0 : BYTES, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));

    OK(MPI_File_open(comm, "data", mode, MPI_INFO_NULL, &file));
    OK(MPI_File_read_at(file, 0, found, BYTES, MPI_CHAR, MPI_STATUS_IGNORE));
    MPI_Barrier(MPI_COMM_WORLD);
    for (int at = rank; at < BYTES; at += 1000)
        OK(MPI_File_write_at(file, at, &(char){(char)('a' + rank)}, 1, MPI_CHAR,
                             MPI_STATUS_IGNORE));
    MPI_Barrier(MPI_COMM_WORLD);
    publish(file);
    OK(MPI_File_read_at(file, 0, found, BYTES, MPI_CHAR, MPI_STATUS_IGNORE));
    for (int at = 0; at < BYTES; at++)
        EXPECT_EQUAL(found[at], at % 1000 < size ? 'a' + at % 1000 : '.');
    OK(MPI_File_close(&file));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(rank != 0 || MPI_File_delete("data", MPI_INFO_NULL) == MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void test_create_after_delete(void)
{
    for (int round = 0; round < 10; round++) {
        MPI_File_delete("again", MPI_INFO_NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_ERROR(MPI_File_delete("again", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
        MPI_File file = open_file("again", MAKE | (round % 2 ? MPI_MODE_EXCL : 0));
        OK(MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
        publish(file);
        EXPECT_EQUAL(size_of(file), size);
        OK(MPI_File_close(&file));
    }
    EXPECT(rank != 0 || MPI_File_delete("again", MPI_INFO_NULL) == MPI_SUCCESS);
}

/* Ranks that name different files must fail, and leave only rank 0's. */
static void test_different_names(void)
{
    MPI_File file;
    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, rank == size - 1 ? "other" : "one", MAKE,
                               MPI_INFO_NULL, &file),
                 MPI_ERR_NO_SUCH_FILE);
    EXPECT(rank != 0 || (access("other", F_OK) != 0 && unlink("one") == 0));
}

/* The last rank has found a name missing, which rank 0 then creates through an open of its own. */
static void test_name_appears(const char *name, bool deletes)
{
    MPI_File file;
    EXPECT(access(name, F_OK) != 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        OK(MPI_File_open(MPI_COMM_SELF, name, MAKE, MPI_INFO_NULL, &file));
        OK(MPI_File_close(&file));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1 && deletes) {
        OK(MPI_File_delete(name, MPI_INFO_NULL));
    } else if (rank == size - 1) {
        OK(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE,
                         MPI_INFO_NULL, &file));
        OK(MPI_File_close(&file));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void test_preallocate_write_only(void)
{
    MPI_File file = open_file("space", MPI_MODE_CREATE | MPI_MODE_WRONLY);
    OK(MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_preallocate(file, BYTES));
    EXPECT_EQUAL(size_of(file), BYTES);
    OK(MPI_File_close(&file));
    char found[2];
    EXPECT(read_plainly("space", found, 2) == 2 && memcmp(found, "xx", 2) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(rank != 0 || unlink("space") == 0);
}

static void test_shared_pointer(void)
{
    enum { RECORDS = 5 };
    char found[100];
    MPI_Status status;
    MPI_File file = open_file("log", MAKE);
    for (int record = 0; record < RECORDS; record++)
        OK(MPI_File_write_shared(file, &(char){(char)('a' + rank)}, 1, MPI_CHAR, &status));
    publish(file);
    OK(MPI_File_read_at(file, 0, found, sizeof found, MPI_CHAR, &status));
    EXPECT_EQUAL(count_of(&status, MPI_CHAR), RECORDS * size);
    int own = 0;
    for (int at = 0; at < RECORDS * size; at++)
        own += found[at] == 'a' + rank;
    EXPECT_EQUAL(own, RECORDS);
    OK(MPI_File_close(&file));
}

/* A rank sees the effect of its own collective calls without a sync, though another rank has
   changed the file for it. */
static void test_own_calls(void)
{
    static char written[BYTES], found[BYTES];
    MPI_Status status;
    MPI_File file = open_file("own", SCRATCH);
    set_hint(file, "cb_buffer_size", "4096");
    interleave(file, 1, MPI_CHAR, "native");
    for (int letter = 'a'; letter <= 'c'; letter++) {
        memset(written, letter, BYTES);
        OK(MPI_File_write_at_all(file, 0, written, BYTES, MPI_CHAR, &status));
        OK(MPI_File_read_at(file, 0, found, BYTES, MPI_CHAR, &status));
        EXPECT(memcmp(found, written, BYTES) == 0);
    }
    OK(MPI_File_set_size(file, size));
    OK(MPI_File_read_at(file, 0, found, BYTES, MPI_CHAR, &status));
    EXPECT_EQUAL(count_of(&status, MPI_CHAR), 1);
    OK(MPI_File_close(&file));
}

static void test_data(void)
{
    MPI_Comm mount;
    struct stat status;
    EXPECT(stat(".", &status) == 0);
    MPI_Comm_split(MPI_COMM_WORLD, (int)(status.st_dev & 0xffffff), rank, &mount);
    test_separate_opens(MPI_COMM_SELF, MPI_MODE_RDWR);
    test_separate_opens(mount, MPI_MODE_RDWR);
    test_separate_opens(MPI_COMM_WORLD, MPI_MODE_RDWR | MPI_MODE_UNIQUE_OPEN);
    MPI_Comm_free(&mount);
}

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    if (argc < 2 || strcmp(argv[1], "names") == 0) {
        test_create_after_delete();
        test_different_names();
    }
    if (argc < 2 || strcmp(argv[1], "data") == 0)
        test_data();
    if (argc < 2 || strcmp(argv[1], "own") == 0)
        test_own_calls();
    if (argc < 2) {
        test_name_appears("opened", false);
        test_name_appears("deleted", true);
        test_preallocate_write_only();
        test_shared_pointer();
    }
    return MPI_Finalize();
}
