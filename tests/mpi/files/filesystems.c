/* The fs framework: prefixes, a third party's component, and a file system without fallocate. This
   program's fallocate stands in for the C library's. */
// run: -n 2
#include <errno.h>
#include <sys/syscall.h>

#include "files.h"

int fallocate(int descriptor, int mode, off_t offset, off_t bytes)
{
    if (mode != 0 || offset != 0) /* these are for the node's shared memory */
        return (int)syscall(SYS_fallocate, descriptor, mode, offset, bytes);
    errno = EOPNOTSUPP;
    return -1;
}

static void check_name(const char *name, const char *path, const char *component)
{
    MPI_File file = open_file(name, MAKE);
    EXPECT(access(path, F_OK) == 0 && strcmp(hint_of(file, "filename"), name) == 0);
    EXPECT(!component || strcmp(hint_of(file, "weft_fs"), component) == 0);
    OK(MPI_File_close(&file));
    if (rank == 0)
        OK(MPI_File_delete(name, MPI_INFO_NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(access(path, F_OK) != 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void test_prefixes(void)
{
    const char *const names[] = {"ufs:a",  "xfs:a", "panfs:a",  "pvfs2:a",
                                 "daos:a", "ime:a", "quobyte:a"};
    for (size_t each = 0; each < sizeof names / sizeof *names; each++)
        check_name(names[each], "a", NULL);
    check_name("nfs:a", "a", "nfs");
    check_name("lustre:a", "a", "striped");
    check_name("GPFS:a", "a", "striped");
    check_name("ufs:lustre:a", "lustre:a", NULL);
    check_name("12:30:00", "12:30:00", NULL);
    check_name("nfs4:a", "nfs4:a", NULL);
}

/* fs/inverted stores the complement of each byte, and reports its counts of calls at the close. */
static void test_operations_reach_the_component(void)
{
    unsigned char found[8];
    MPI_File file = open_file("testfs:data", MAKE);
    EXPECT(strcmp(hint_of(file, "weft_fs"), "inverted") == 0);
    interleave(file, 1, MPI_BYTE, "native");
    OK(MPI_File_write_all(file, (char[]){0, 1}, 2, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_set_atomicity(file, true));
    OK(MPI_File_write(file, (char[]){2, 3}, 2, MPI_BYTE, MPI_STATUS_IGNORE));
    publish(file);
    OK(MPI_File_read_at(file, 0, found, 4, MPI_BYTE, MPI_STATUS_IGNORE));
    EXPECT(memcmp(found, (char[]){0, 1, 2, 3}, 4) == 0);
    EXPECT_EQUAL(read_plainly("data", found, sizeof found), sizeof found);
    for (int byte = 0; byte < 8; byte++)
        EXPECT_EQUAL(found[byte], 255 - byte / 2);
    EXPECT_FAILURE(MPI_File_close(&file), MPI_ERR_IO, "closed after 4 lock calls and 1 syncs");
    EXPECT(rank != 0 || unlink("data") == 0);
}

static void test_preallocate(int access)
{
    enum { HOLE = 3 << 20, SIZE = 5000001 };
    static char found[SIZE + 1];
    MPI_File file = open_file("sparse", MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE | access);
    OK(MPI_File_write_at_all(file, rank * HOLE + 4095, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_preallocate(file, 10));
    EXPECT_EQUAL(size_of(file), HOLE + 4097);
    OK(MPI_File_preallocate(file, SIZE));
    struct stat status;
    EXPECT(stat("sparse", &status) == 0 && status.st_blocks * 512 >= SIZE);
    EXPECT_EQUAL(read_plainly("sparse", found, sizeof found), SIZE);
    for (int at = 0; at < SIZE; at++)
        EXPECT_EQUAL(found[at], at % HOLE == 4095 ? 'a' : at % HOLE == 4096 ? 'b' : 0);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    test_prefixes();
    test_operations_reach_the_component();
    test_preallocate(MPI_MODE_WRONLY);
    test_preallocate(MPI_MODE_RDWR);
    return finish_in_folder();
}
