/* Seeded traffic of every mode and size between all ranks, with random pauses. The arguments are
   the rounds and the threads. Where ranks sleep at once, a lost wake-up hangs the job. */
// run: -n 2 -- 150 1
// run: -n 2 --mca wait_spin_us 0 --mca wait_yield_us 0 -- 60 3
// run: -n 4 --mca pml_match_budget 200k --mca btl_sm_ring_size 16k -- 40 2
// run: -n 4 --mca single_copy false --mca wait_yield_us 0 -- 40 1
// run: -n 2 --mca single_copy false --mca streaming_stores always -- 80 1
// run: -n 16 -- 8 1
// run: -n 3 --mca btl self,unix -- 30 2
// long: -n 2 -- 3000 1
// long: -n 2 --mca single_copy false --mca wait_spin_us 0 --mca wait_yield_us 0 -- 1000 3
// long: -n 4 --mca pml_match_budget 200k --mca btl_sm_ring_size 16k -- 500 3
// long: -n 4 --mca single_copy false --mca wait_yield_us 0 -- 1000 1
// long: -n 16 -- 150 2
// long: -n 16 --mca single_copy false -- 150 1
#include <pthread.h>

#include "messages.h"

enum { MESSAGES_A_RANK = 8, MAX_THREADS = 8 };

typedef struct message {
    int from, to, bytes, mode;
    bool early, strided; /* the receive is posted before the sends; it has holes */
    uint64_t seed;
    char *out, *in;
    MPI_Request persistent;
} message;

static int rounds;
static MPI_Datatype spaced_byte;

static message draw(uint64_t *seed)
{
    message drawn = {.persistent = MPI_REQUEST_NULL};
    drawn.from = (int)random_below(seed, (uint64_t)size);
    drawn.to = (int)random_below(seed, (uint64_t)size);
    drawn.bytes = (int)random_below(seed, UINT64_C(2) << random_below(seed, 19));
    drawn.mode = (int)random_below(seed, 7);
    drawn.early = random_below(seed, 2) || drawn.mode >= 4;
    drawn.strided = random_below(seed, 5) == 0;
    drawn.seed = *seed;
    return drawn;
}

/* It sleeps or computes, and the progress thread may take over meanwhile. */
static void maybe_pause(uint64_t *own_seed)
{
    if (random_below(own_seed, 40) != 0)
        return;
    long microseconds = (long)random_below(own_seed, UINT64_C(1) << random_below(own_seed, 13));
    if (random_below(own_seed, 2))
        pause_for(microseconds);
    else
        for (double end = MPI_Wtime() + 1e-6 * (double)microseconds; MPI_Wtime() < end;)
            continue;
}

static void receive(message *item, int tag, MPI_Comm comm, MPI_Request *request)
{
    item->in = allocate(2 * (size_t)item->bytes);
    MPI_Irecv(item->in, item->bytes, item->strided ? spaced_byte : MPI_BYTE,
              item->seed & 64 ? MPI_ANY_SOURCE : item->from, tag, comm, request);
}

static void send(message *item, int tag, MPI_Comm comm, MPI_Request *request)
{
    static int (*const nonblocking[])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                                      MPI_Request *) = {MPI_Isend, MPI_Issend, MPI_Ibsend,
                                                        MPI_Ssend_init, MPI_Irsend};
    item->out = fill(allocate((size_t)item->bytes), item->bytes, item->seed);
    if (item->mode >= LENGTH(nonblocking))
        (item->mode % 2 ? MPI_Send : MPI_Ssend)(item->out, item->bytes, MPI_BYTE, item->to, tag,
                                                comm);
    else
        nonblocking[item->mode](item->out, item->bytes, MPI_BYTE, item->to, tag, comm, request);
    if (item->mode == 3) {
        MPI_Start(request);
        item->persistent = *request;
    }
}

static void check(message *item)
{
    for (int64_t place = 0; item->in && item->strided && place < item->bytes; place++) {
        EXPECT_EQUAL(item->in[2 * place + 1], 0);
        item->in[place] = item->in[2 * place];
    }
    EXPECT(!item->in || holds(item->in, item->bytes, item->seed));
    if (item->persistent != MPI_REQUEST_NULL)
        MPI_Request_free(&item->persistent);
    free(item->out);
    free(item->in);
}

static void play_round(MPI_Comm comm, uint64_t *seed, uint64_t *own_seed)
{
    int count = MESSAGES_A_RANK * size;
    message messages[count];
    MPI_Request requests[2 * count];
    for (int tag = 0; tag < count; tag++) {
        messages[tag] = draw(seed);
        requests[tag] = requests[count + tag] = MPI_REQUEST_NULL;
        if (messages[tag].to == rank && messages[tag].early)
            receive(&messages[tag], tag, comm, &requests[tag]);
    }
    MPI_Barrier(comm);
    for (int tag = 0; tag < count; tag++)
        if (messages[tag].from == rank) {
            maybe_pause(own_seed);
            send(&messages[tag], tag, comm, &requests[count + tag]);
        }
    for (int tag = count - 1; tag >= 0; tag--)
        if (messages[tag].to == rank && !messages[tag].early) {
            maybe_pause(own_seed);
            receive(&messages[tag], tag, comm, &requests[tag]);
        }
    for (int turn = 0; turn < MESSAGES_A_RANK; turn++)
        maybe_pause(own_seed);
    for (int index = 0; *own_seed & 64 && index != MPI_UNDEFINED;)
        MPI_Waitany(2 * count, requests, &index, MPI_STATUS_IGNORE);
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < count; tag++)
        check(&messages[tag]);
}

static MPI_Comm comms[MAX_THREADS];

static void *play(void *comm)
{
    uint64_t seed = (uint64_t)((MPI_Comm *)comm - comms) + 1,
             own_seed = seed * 1000 + (uint64_t)rank;
    for (int round = 0; round < rounds; round++)
        play_round(*(MPI_Comm *)comm, &seed, &own_seed);
    return NULL;
}

int main(int argc, char **argv)
{
    rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20;
    int thread_count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    pthread_t threads[MAX_THREADS];
    start_test(thread_count > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &spaced_byte);
    MPI_Type_commit(&spaced_byte);
    for (int thread = 0; thread < thread_count; thread++)
        MPI_Comm_dup(WORLD, &comms[thread]);
    for (int thread = 1; thread < thread_count; thread++)
        EXPECT_EQUAL(pthread_create(&threads[thread], NULL, play, &comms[thread]), 0);
    play(&comms[0]);
    for (int thread = 1; thread < thread_count; thread++)
        pthread_join(threads[thread], NULL);
    for (int thread = 0; thread < thread_count; thread++)
        MPI_Comm_free(&comms[thread]);
    MPI_Type_free(&spaced_byte);
    return MPI_Finalize();
}
