/* Writes to views with many holes: they take few system calls, and never touch the holes. This
   program's pwrite and process_vm_readv stand in for the C library's. */
// run: -n 4
#include <errno.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "files.h"

enum { PIECES = 100000 };

static int words[PIECES];
static atomic_long writes;
static bool refuses_copies;

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    writes++;
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

ssize_t process_vm_readv(pid_t process, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    if (!refuses_copies || process != getpid())
        return syscall(SYS_process_vm_readv, process, to, to_count, from, from_count, flags);
    errno = EPERM;
    return -1;
}

static bool can_map_here(void)
{
    struct statfs system;
    EXPECT(statfs(".", &system) == 0);
    return system.f_type == EXT4_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
           system.f_type == XFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static void expect_counting(int count)
{
    int *found = malloc((size_t)count * sizeof *found + 1);
    EXPECT_EQUAL(read_plainly("data", found, (size_t)count * sizeof *found + 1), count * 4);
    for (int word = 0; word < count; word++)
        EXPECT_EQUAL(found[word], word + 1);
    free(found);
    EXPECT(unlink("data") == 0);
}

/* Each communicator opens the file for itself, and its holes are the others' data. All of them
   write, and extend the file, at the same time. */
static void write_interleaved(MPI_Comm comm, int access, int pieces)
{
    MPI_File file;
    OK(MPI_File_open(comm, "data", MPI_MODE_CREATE | access, MPI_INFO_NULL, &file));
    interleave(file, 1, MPI_INT, "native");
    for (int word = 0; word < pieces; word++)
        words[word] = word * size + rank + 1;
    MPI_Barrier(MPI_COMM_WORLD);
    writes = 0;
    OK(MPI_File_write_all(file, words, pieces, MPI_INT, MPI_STATUS_IGNORE));
    if (can_map_here() && !refuses_copies)
        EXPECT(writes < pieces / 100);
    OK(MPI_File_close(&file));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        expect_counting(pieces * size);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    write_interleaved(half, MPI_MODE_RDWR, PIECES);
    write_interleaved(half, MPI_MODE_WRONLY, PIECES);
    write_interleaved(MPI_COMM_SELF, MPI_MODE_WRONLY, PIECES);
    refuses_copies = true;
    write_interleaved(half, MPI_MODE_RDWR, 5000);
    MPI_Comm_free(&half);
    return finish_in_folder();
}
