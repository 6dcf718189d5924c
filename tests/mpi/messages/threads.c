/* A thread that blocks never stops another. */
// run: -n 2
// run: -n 2 --mca wait_spin_us 0 --mca wait_yield_us 0
// run: -n 2 --mca btl self,unix
// check: --mca check_buffering off
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "messages.h"

enum { WORKERS = 4, ROUNDS = 300, LAST_TAG = 100 };

static MPI_Request generalized, hopeless;

static void *block_in_receive(void *value)
{
    MPI_Recv(value, 1, MPI_INT, rank, LAST_TAG, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void *block_in_barrier(void *comm)
{
    MPI_Barrier(*(MPI_Comm *)comm);
    return NULL;
}

static void *block_in_wait(void *request)
{
    MPI_Request copy = *(MPI_Request *)request;
    MPI_Status status;
    MPI_Wait(&copy, &status);
    EXPECT(was_cancelled(&status));
    return NULL;
}

static int call_it_cancelled(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 1);
}

static int free_nothing(void *state)
{
    return state ? MPI_ERR_ARG : MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    return state || complete ? MPI_ERR_ARG : MPI_SUCCESS;
}

/* The workers share one tag, so each must claim its message before it learns the size. */
static void *echo(void *total)
{
    int words[8] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Message message;
        MPI_Status status;
        MPI_Send(words, round % 8, MPI_INT, 1 - rank, 0, WORLD);
        MPI_Mprobe(1 - rank, 0, WORLD, &message, &status);
        MPI_Mrecv(words, count_of(&status, MPI_INT), MPI_INT, &message, &status);
        *(int *)total += count_of(&status, MPI_INT) - round % 8 + 1;
    }
    return NULL;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    EXPECT_EQUAL(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

static void work(void)
{
    pthread_t workers[WORKERS];
    int totals[WORKERS] = {0}, total = 0;
    for (int worker = 0; worker < WORKERS; worker++)
        workers[worker] = start(echo, &totals[worker]);
    for (int worker = 0; worker < WORKERS; worker++) {
        pthread_join(workers[worker], NULL);
        total += totals[worker];
    }
    EXPECT_EQUAL(total, WORKERS * ROUNDS);
}

static MPI_Datatype doomed;

static void *block_with_doomed_type(void *values)
{
    MPI_Ssend(values, 1, doomed, rank, LAST_TAG, WORLD);
    return NULL;
}

/* A blocking call goes on with a datatype that another thread has freed. */
static void free_type_in_use(void)
{
    enum { COUNT = 100000 };
    static int values[2 * COUNT], received[COUNT];
    MPI_Datatype successor;
    for (int i = 0; i < 2 * COUNT; i++)
        values[i] = i;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &doomed);
    MPI_Type_commit(&doomed);
    pthread_t sender = start(block_with_doomed_type, values);
    MPI_Probe(rank, LAST_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&doomed);
    MPI_Type_vector(COUNT / 2, 2, 3, MPI_INT, &successor);
    MPI_Type_commit(&successor);
    MPI_Recv(received, COUNT, MPI_INT, rank, LAST_TAG, WORLD, MPI_STATUS_IGNORE);
    pthread_join(sender, NULL);
    for (int i = 0; i < COUNT; i++)
        EXPECT_EQUAL(received[i], 2 * i);
    MPI_Type_free(&successor);
}

/* Calls at a high rate make this thread the lock's owner, and a pause lets another take over. */
static void *call_at_high_rate(void *tag)
{
    for (int round = 0; round < 5 * ROUNDS; round++) {
        MPI_Request requests[2];
        int in = -1;
        MPI_Irecv(&in, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(&round, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT_EQUAL(in, round);
        if (round % (2 * ROUNDS) == ROUNDS)
            pause_for(100);
    }
    return NULL;
}

/* Each thread's stack, with its thread-local storage, is unmapped once it has exited. */
static void pass_the_lock_around(void)
{
    enum { STACK_BYTES = 8 << 20 };
    cpu_set_t every;
    memset(&every, 0xff, sizeof every);
    EXPECT_EQUAL(sched_setaffinity(0, sizeof every, &every), 0);
    for (int count = 1; count <= WORKERS; count++) {
        pthread_t threads[WORKERS];
        int tags[WORKERS];
        char *stacks = mmap(NULL, (size_t)count * STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        EXPECT(stacks != MAP_FAILED);
        for (int each = 0; each < count; each++) {
            pthread_attr_t attributes;
            tags[each] = each;
            pthread_attr_init(&attributes);
            pthread_attr_setstack(&attributes, stacks + (size_t)each * STACK_BYTES, STACK_BYTES);
            EXPECT_EQUAL(
                pthread_create(&threads[each], &attributes, call_at_high_rate, &tags[each]), 0);
            pthread_attr_destroy(&attributes);
        }
        for (int each = 0; each < count; each++)
            pthread_join(threads[each], NULL);
        munmap(stacks, (size_t)count * STACK_BYTES);
        MPI_Barrier(MPI_COMM_SELF);
    }
}

int main(void)
{
    int last = 0;
    MPI_Comm comm;
    start_test(MPI_THREAD_MULTIPLE);
    MPI_Comm_dup(WORLD, &comm);
    pass_the_lock_around();
    MPI_Grequest_start(call_it_cancelled, free_nothing, cancel_nothing, NULL, &generalized);
    MPI_Irecv(NULL, 0, MPI_INT, rank, LAST_TAG + 1, WORLD, &hopeless);
    pthread_t blocked[] = {start(block_in_receive, &last), start(block_in_wait, &generalized),
                           start(block_in_wait, &hopeless), 0};
    if (rank == 0)
        blocked[3] = start(block_in_barrier, &comm);
    work();
    if (rank == 1)
        blocked[3] = start(block_in_barrier, &comm);
    pthread_join(blocked[3], NULL);

    pass_the_lock_around();
    pause_for(20000); /* the others fall asleep, and each of these must wake one */
    MPI_Grequest_complete(generalized);
    pthread_join(blocked[1], NULL);
    pause_for(20000);
    MPI_Cancel(&hopeless);
    pthread_join(blocked[2], NULL);
    pause_for(20000);
    MPI_Send(&(int){42}, 1, MPI_INT, rank, LAST_TAG, WORLD);
    pthread_join(blocked[0], NULL);
    EXPECT_EQUAL(last, 42);
    MPI_Comm_free(&comm);
    free_type_in_use();
    return MPI_Finalize();
}
