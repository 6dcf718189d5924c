/* The real rank. For each step it prints the peak growth of the heap in bytes, the queries to the
   launcher, and the messages sent. With the argument "map", it prints the node map instead. */
#include "harness/expect.h"
#include "simulation.h"

#include <malloc.h>
#include <unistd.h>
#include <weft/process.h>

enum { NEIGHBOURS = 6, FACE = 256 };

long launcher_queries, messages_sent;

static _Atomic long heap, peak;
static MPI_Comm copy;

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own allocator, behind the counting one */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void __libc_free(void *);
/* NOLINTEND(bugprone-reserved-identifier) */

static void *counted(void *memory)
{
    heap += (long)malloc_usable_size(memory);
    if (heap > peak)
        peak = heap;
    return memory;
}

void *malloc(size_t bytes)
{
    return counted(__libc_malloc(bytes));
}

void *calloc(size_t count, size_t bytes)
{
    return counted(__libc_calloc(count, bytes));
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return counted(__libc_memalign(alignment, bytes));
}

void *realloc(void *memory, size_t bytes)
{
    heap -= (long)malloc_usable_size(memory);
    return counted(__libc_realloc(memory, bytes));
}

void free(void *memory)
{
    heap -= (long)malloc_usable_size(memory);
    __libc_free(memory);
}

void *simulator_memory(size_t bytes)
{
    return __libc_calloc(1, bytes + 1);
}

static void start(void)
{
    start_test(MPI_THREAD_SINGLE);
}

static void duplicate(void)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
}

static void reduce(void)
{
    int largest = 0;
    MPI_Allreduce(&(int){7}, &largest, 1, MPI_INT, MPI_MAX, copy);
    EXPECT_EQUAL(largest, 7);
}

/* With the six neighbours in a periodic grid whose first two dimensions are 10. */
static void exchange(void)
{
    static const int offsets[NEIGHBOURS] = {-1, 1, -10, 10, -100, 100};
    static int sent[NEIGHBOURS][FACE], received[NEIGHBOURS][FACE];
    MPI_Request requests[2 * NEIGHBOURS];
    for (int side = 0; side < NEIGHBOURS; side++) {
        sent[side][FACE - 1] = side + 1;
        MPI_Irecv(received[side], FACE, MPI_INT, (rank + size - offsets[side]) % size, side, copy,
                  &requests[2 * side]);
        MPI_Isend(sent[side], FACE, MPI_INT, (rank + size + offsets[side]) % size, side, copy,
                  &requests[2 * side + 1]);
    }
    MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
    EXPECT(memcmp(sent, received, sizeof sent) == 0);
}

static void make_window(void)
{
    MPI_Info info;
    MPI_Win window;
    void *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "same_size", "true");
    MPI_Info_set(info, "same_disp_unit", "true");
    MPI_Win_allocate(4096, 1, info, MPI_COMM_WORLD, &memory, &window);
}

static void open_file(void)
{
    MPI_File file;
    EXPECT_EQUAL(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDWR, MPI_INFO_NULL, &file),
                 MPI_SUCCESS);
}

static void count(const char *name, void (*step)(void))
{
    long before = heap;
    peak = before;
    launcher_queries = messages_sent = 0;
    step();
    printf("%s %ld %ld %ld\n", name, peak - before, launcher_queries, messages_sent);
    fflush(stdout);
}

static void print_map(void)
{
    const weft_job *job = weft_our_job;
    start();
    for (int each = 0; each < size; each++) {
        int local_rank = weft_proc_local_rank(each);
        EXPECT(local_rank < 0 || weft_proc_of_local_rank(local_rank) == each);
        printf(local_rank < 0 ? "%d " : "%d.%d ", weft_proc_node(each), local_rank);
    }
    printf("nodes=%d local=%d/%d\n", job->node_count, job->local_rank, job->local_size);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "map") == 0) {
        print_map();
    } else {
        count("start-up", start);
        count("dup", duplicate);
        count("exchange", exchange);
        count("allreduce", reduce);
        count("window", make_window);
        count("file", open_file);
    }
    _exit(0); /* the simulated ranks do not finalize */
}
