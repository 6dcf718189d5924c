/* Mixed random traffic for as many seconds as the argument says: messages, collectives, windows and
   files, on communicators that come and go. The data must be right, and memory must stay flat. */
// run: -n 4 -- 1
// long: -n 16 --timeout 900 nice -n 15 -- 600
#include <malloc.h>
#include <unistd.h>

#include "mpi/messages/messages.h"

enum { WORDS = 1 << 16, LEEWAY = 2 << 20, SHORTEST_JUDGED_SECONDS = 60 };

static uint64_t seed = 1; /* alike on all ranks */
static int64_t out[WORDS], in[WORDS];

typedef struct round {
    MPI_Comm comm;
    int rank, size, count;
    int64_t stamp;
} round_of_traffic;

static int64_t word_of(const round_of_traffic *now, int owner, int place)
{
    return now->stamp + owner * 1000003L + place;
}

static void expect_words(const round_of_traffic *now, const int64_t *words, int owner)
{
    for (int place = 0; place < now->count; place++)
        EXPECT_EQUAL(words[place], word_of(now, owner, place));
}

static void shift(const round_of_traffic *now)
{
    int distance = (int)(now->stamp % now->size), to = (now->rank + distance) % now->size;
    MPI_Datatype whole;
    MPI_Type_vector(now->count, 1, 1, MPI_INT64_T, &whole);
    MPI_Type_commit(&whole);
    MPI_Request request;
    (now->stamp & 1 ? MPI_Issend : MPI_Isend)(out, 1, whole, to, 0, now->comm, &request);
    MPI_Type_free(&whole);
    MPI_Recv(in, WORDS, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, now->comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_words(now, in, (now->rank + now->size - distance) % now->size);
    MPI_Barrier(now->comm);
}

static void reduce(const round_of_traffic *now)
{
    MPI_Request request;
    MPI_Iallreduce(out, in, now->count, MPI_INT64_T, MPI_MIN, now->comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_words(now, in, 0);
    MPI_Allreduce(out, in, now->count, MPI_INT64_T, MPI_MAX, now->comm);
    expect_words(now, in, now->size - 1);
}

static void broadcast(const round_of_traffic *now)
{
    int root = (int)(now->stamp % now->size);
    MPI_Bcast(out, now->count, MPI_INT64_T, root, now->comm);
    expect_words(now, out, root);
}

static void get(const round_of_traffic *now)
{
    int target = (now->rank + 1) % now->size;
    MPI_Win window;
    MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, now->comm, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Get(in, now->count, MPI_INT64_T, target, 0, now->count, MPI_INT64_T, window);
    MPI_Win_unlock(target, window);
    MPI_Win_free(&window);
    expect_words(now, in, target);
}

static void write_and_read(const round_of_traffic *now)
{
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, now->comm);
    char name[32];
    snprintf(name, sizeof name, "soak-%d.data", owner);
    MPI_File file;
    EXPECT_EQUAL(MPI_File_open(now->comm, name,
                               MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                               MPI_INFO_NULL, &file),
                 MPI_SUCCESS);
    MPI_File_write_ordered(file, out, now->count, MPI_INT64_T, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, (MPI_Offset)sizeof *in * now->rank * now->count, in, now->count,
                         MPI_INT64_T, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    expect_words(now, in, now->rank);
}

static void use_a_communicator(void)
{
    static void (*const kinds[])(const round_of_traffic *) = {
        shift, shift, shift, shift, reduce, reduce, broadcast, broadcast, get, write_and_read};
    round_of_traffic now;
    int parts = 1 + (int)random_below(&seed, 3), step = (int)random_below(&seed, (uint64_t)size);
    MPI_Comm_split(WORLD, rank % parts, rank * step % size, &now.comm);
    MPI_Comm_rank(now.comm, &now.rank);
    MPI_Comm_size(now.comm, &now.size);
    for (uint64_t left = random_below(&seed, 60); left > 0; left--) {
        now.count = (int)random_below(&seed, (uint64_t)WORDS >> random_below(&seed, 16));
        now.stamp = (int64_t)random_below(&seed, 1 << 30);
        for (int place = 0; place < now.count; place++)
            out[place] = word_of(&now, now.rank, place);
        kinds[random_below(&seed, LENGTH(kinds))](&now);
    }
    MPI_Comm_free(&now.comm);
}

/* Of all ranks: bytes on the heap, and resident bytes. */
static void run_and_measure(double seconds, int64_t memory[2])
{
    double end = MPI_Wtime() + seconds;
    for (int goes_on = 1; goes_on; MPI_Bcast(&goes_on, 1, MPI_INT, 0, WORLD)) {
        use_a_communicator();
        goes_on = MPI_Wtime() < end;
    }
    char line[128];
    FILE *status = fopen("/proc/self/statm", "r");
    EXPECT(status && fgets(line, sizeof line, status));
    fclose(status);
    memory[0] = (int64_t)(mallinfo2().uordblks + mallinfo2().hblkhd);
    memory[1] = strtol(strchr(line, ' '), NULL, 10) * getpagesize();
    MPI_Allreduce(MPI_IN_PLACE, memory, 2, MPI_INT64_T, MPI_SUM, WORLD);
    if (rank == 0)
        printf("a rank has %.0f KiB on its heap, and %.0f KiB resident\n",
               (double)memory[0] / size / 1024, (double)memory[1] / size / 1024);
}

/* Rings take memory as they are touched, which must not look like a leak. */
static void touch_all_rings(void)
{
    enum { LONG_PACKET = 32 << 10, LONG_PACKETS = 32, SHORT_PACKETS = 512 };
    for (int distance = 1; distance < size; distance++) {
        int to = (rank + distance) % size, from = (rank + size - distance) % size;
        for (int each = 0; each < LONG_PACKETS + SHORT_PACKETS; each++)
            MPI_Sendrecv(out, each < LONG_PACKETS ? LONG_PACKET : 0, MPI_BYTE, to, 0, in,
                         LONG_PACKET, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    int64_t warm[2], last[2];
    start_test(MPI_THREAD_SINGLE);
    if (seconds >= SHORTEST_JUDGED_SECONDS)
        touch_all_rings();
    run_and_measure(seconds / 4, warm);
    run_and_measure(seconds * 3 / 4, last);
    EXPECT(last[0] - warm[0] < LEEWAY / 4 * (int64_t)size);
    /* In a short run, the rings are still being touched for the first time. */
    EXPECT(seconds < SHORTEST_JUDGED_SECONDS || last[1] - warm[1] < LEEWAY * (int64_t)size);
    return MPI_Finalize();
}
