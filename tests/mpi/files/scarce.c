/* Files where descriptors 0 to 2 are closed, on a small stack, and where memory runs out. */
// run: -n 2
// run: -n 2 --mca sharedfp lockedfile
// run: -n 2 --mca sharedfp p2p
// run: -n 2 --mca sharedfp window
#include <errno.h>

#include "files.h"

enum { WORDS = 1 << 17 };

static int words[WORDS];
static _Thread_local long allocations_left = -1; /* before the one that fails */

/* A sanitizer has its own allocator. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
void *__libc_malloc(size_t bytes), *__libc_calloc(size_t count, size_t bytes); /* NOLINT */

static bool fails(void)
{
    if (allocations_left < 0 || allocations_left-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t bytes)
{
    return fails() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : __libc_calloc(count, bytes);
}
#endif

static void use(MPI_File file)
{
    MPI_Request request;
    OK(MPI_File_write_shared(file, words, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_iwrite(file, words, WORDS, MPI_INT, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    interleave(file, 1, MPI_INT, "external32");
    OK(MPI_File_write_all(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write_at(file, 0, words, 1000, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, words, 1000, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at_all(file, 0, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
}

static void test_closed_descriptors(void)
{
    int saved[3];
    for (int i = 0; i < 3; i++)
        saved[i] = fcntl(i, F_DUPFD, 3);
    for (int i = 0; i < 3; i++)
        close(i);
    MPI_File file = open_file("nfs:data", SCRATCH);
    use(file);
    int taken = 0;
    for (int i = 0; i < 3; i++) {
        taken += fcntl(i, F_GETFD) >= 0;
        dup2(saved[i], i);
    }
    EXPECT_EQUAL(taken, 0);
    OK(MPI_File_close(&file));
}

/* Paints the stack below this frame, and sees how much of that the calls overwrite. */
static void test_stack_use(void)
{
    enum { PAINTED = 64 << 10, MARGIN = 256, PAINT = 0xa5, ALLOWED = 16 << 10 };
    volatile unsigned char *low = (unsigned char *)__builtin_frame_address(0) - PAINTED;
    for (int i = 0; i < PAINTED - MARGIN; i++)
        low[i] = PAINT;
    MPI_File file = open_file("data", SCRATCH);
    use(file);
    OK(MPI_File_close(&file));
    int untouched = 0;
    while (low[untouched] == PAINT)
        untouched++;
    EXPECT(PAINTED - untouched <= ALLOWED);
}

/* Fails each allocation of one rank in turn. */
static void test_no_memory(int victim)
{
    for (int before = 0, injected = true; injected; before++) {
        MPI_File file;
        allocations_left = rank == victim ? before : -1;
        int code = MPI_File_open(MPI_COMM_WORLD, "data", MAKE, MPI_INFO_NULL, &file);
        injected = allocations_left < 0;
        allocations_left = -1;
        int failures = code != MPI_SUCCESS;
        MPI_Bcast(&injected, 1, MPI_INT, victim, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT(failures == 0 || (failures == size && injected));
        if (failures) {
            EXPECT_ERROR(code, MPI_ERR_NO_MEM);
        } else {
            OK(MPI_File_write_shared(file, words, 1, MPI_INT, MPI_STATUS_IGNORE));
            OK(MPI_File_close(&file));
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(rank != 0 || unlink("data") == 0);
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    test_closed_descriptors();
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
    if (!is_checked()) { /* the check needs more stack, and ends the job without memory */
        test_stack_use();
        for (int victim = 0; victim < size; victim++)
            test_no_memory(victim);
    }
#endif
    return finish_in_folder();
}
