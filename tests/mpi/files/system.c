/* What reaches the system: this program's pread and pwrite stand in for the C library's. */
// run: -n 4
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "files.h"

enum { WORDS = 1 << 17, BLOCK = 4 };

static int words[WORDS];
static pthread_t main_thread;
static bool stingy; /* calls are interrupted, and do only part of their work */
static atomic_long calls, calls_elsewhere, bytes_moved, largest;

static ssize_t watch(long call, int descriptor, uintptr_t data, size_t bytes, off_t offset)
{
    if (is_checked() && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) /* for source lines */
        return syscall(call, descriptor, data, bytes, offset);
    calls_elsewhere += !pthread_equal(pthread_self(), main_thread);
    if (++calls % 3 == 0 && stingy) {
        errno = EINTR;
        return -1;
    }
    ssize_t moved = syscall(call, descriptor, data, stingy ? bytes / 2 + 1 : bytes, offset);
    if (moved > largest)
        largest = moved;
    bytes_moved += moved;
    return moved;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    return watch(SYS_pwrite64, descriptor, (uintptr_t)data, bytes, offset);
}

ssize_t pread(int descriptor, void *data, size_t bytes, off_t offset)
{
    return watch(SYS_pread64, descriptor, (uintptr_t)data, bytes, offset);
}

/* fs/posix stores small pieces into a mapping with this. */
ssize_t process_vm_readv(pid_t process, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    ssize_t moved = syscall(SYS_process_vm_readv, process, to, to_count, from, from_count, flags);
    if (process == getpid() && moved > 0) {
        calls++;
        calls_elsewhere += !pthread_equal(pthread_self(), main_thread);
        bytes_moved += moved;
    }
    return moved;
}

static long on_all_ranks(long value, MPI_Op op)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, op, MPI_COMM_WORLD);
    return value;
}

static void begin(bool writing)
{
    for (int word = 0; word < WORDS; word++)
        words[word] = writing ? word * size + rank : -1;
    MPI_Barrier(MPI_COMM_WORLD);
    calls = calls_elsewhere = bytes_moved = largest = 0;
}

static void expect_words(void)
{
    for (int word = 0; word < WORDS; word++)
        EXPECT_EQUAL(words[word], word * size + rank);
}

static void move_all_together(MPI_File file, bool writing)
{
    MPI_Status status;
    begin(writing);
    OK(writing ? MPI_File_write_at_all(file, 0, words, WORDS, MPI_INT, &status)
               : MPI_File_read_at_all(file, 0, words, WORDS, MPI_INT, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), WORDS);
    expect_words();
}

static void test_pieces_are_gathered(MPI_File file)
{
    set_hint(file, "cb_buffer_size", "64k");
    set_hint(file, "cb_nodes", "2");
    interleave(file, BLOCK, MPI_INT, "native");
    for (int writing = 1; writing >= 0; writing--) {
        move_all_together(file, writing);
        EXPECT_EQUAL(on_all_ranks(calls, MPI_SUM), sizeof words * size / 65536);
        EXPECT_EQUAL(on_all_ranks(largest, MPI_MAX), 65536);
        EXPECT_EQUAL(on_all_ranks(calls > 0, MPI_SUM), 2);
    }
}

/* Rank 0 leaves its blocks out, and no other rank writes them in its place. */
static void test_holes_are_not_written(MPI_File file)
{
    begin(true);
    OK(MPI_File_write_at_all(file, 0, words, rank ? 1000 : 0, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write_at(file, 0, words, rank ? 1000 : 0, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(on_all_ranks(bytes_moved, MPI_SUM), 2 * 4000 * (size - 1));
}

static void test_short_calls_are_finished(MPI_File file)
{
    stingy = true;
    for (int length = BLOCK; length <= WORDS; length += WORDS - BLOCK) {
        OK(MPI_File_set_size(file, 0));
        interleave(file, length, MPI_INT, "native");
        move_all_together(file, true);
        move_all_together(file, false);
    }
    stingy = false;
}

/* No rank calls MPI until its share of the bytes has moved. */
static void check_overlap(MPI_File file, int length, bool collective)
{
    MPI_Request request;
    set_hint(file, "cb_nodes", "4");
    interleave(file, length, MPI_INT, "native");
    for (int writing = 1; writing >= 0; writing--) {
        begin(writing);
        if (writing)
            OK((collective ? MPI_File_iwrite_at_all : MPI_File_iwrite_at)(file, 0, words, WORDS,
                                                                          MPI_INT, &request));
        else
            OK((collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, 0, words, WORDS,
                                                                        MPI_INT, &request));
        while (bytes_moved < (long)sizeof words)
            usleep(100);
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT(on_all_ranks(calls_elsewhere, MPI_SUM) > 0);
        expect_words();
    }
}

static void test_small_transfers_use_no_thread(MPI_File file)
{
    MPI_Request requests[2];
    begin(true);
    OK(MPI_File_iwrite_at(file, 0, words, 1000, MPI_INT, &requests[0]));
    OK(MPI_File_iwrite_at_all(file, 1000, words + 1000, 1000, MPI_INT, &requests[1]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    EXPECT(calls > 0 && calls_elsewhere == 0);
}

int main(void)
{
    main_thread = pthread_self();
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_File file = open_file("data", SCRATCH);
    test_pieces_are_gathered(file);
    test_holes_are_not_written(file);
    test_small_transfers_use_no_thread(file);
    test_short_calls_are_finished(file);
    check_overlap(file, WORDS, false);
    check_overlap(file, WORDS, true);
    check_overlap(file, BLOCK, true);
    OK(MPI_File_close(&file));
    return finish_in_folder();
}
