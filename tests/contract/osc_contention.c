/* The rules of osc about accesses that meet: order, atomicity, locks and progress. */
#include <pthread.h>

#include "osc.h"

void accumulates_are_ordered(void)
{
    enum { ROUNDS = 12, LENGTH = 5000, LAST = LENGTH - 1 };
    long values[ROUNDS][2], seen[ROUNDS][3];
    for (int word = 0; word < LENGTH; word++)
        given[word] = 1;
    begin(LOCK);
    for (int round = 0; round < ROUNDS; round++) {
        long *value = values[round];
        value[0] = 10L * round, value[1] = value[0] + 1;
        MPI_Accumulate(value, 1, MPI_LONG, next, at(next, LAST), 1, MPI_LONG, MPI_REPLACE, win);
        MPI_Accumulate(given, LENGTH, MPI_LONG, next, at(next, 0), LENGTH, MPI_LONG, MPI_SUM, win);
        MPI_Compare_and_swap(given, value, &seen[round][0], MPI_LONG, next, at(next, LAST), win);
        MPI_Compare_and_swap(given, value + 1, &seen[round][1], MPI_LONG, next, at(next, LAST),
                             win);
        MPI_Fetch_and_op(NULL, &seen[round][2], MPI_LONG, next, at(next, LAST), MPI_NO_OP, win);
    }
    end(LOCK);
    for (int round = 0; round < ROUNDS; round++)
        for (int step = 0; step < 3; step++)
            require_equal(seen[round][step], step < 2 ? values[round][1] : 1, "a fetched word");
}

typedef struct worker {
    pthread_t thread;
    int number, rounds;
    long sum;
} worker;

/* Gives the sum of the workers' sums on all ranks, and their rounds in `total`. */
static long contend(void *(*work)(void *), int threads, long *total)
{
    worker workers[THREADS];
    long sum = 0;
    int rounds = (operations + size * threads - 1) / (size * threads);
    for (int number = threads - 1; number >= 0; number--) {
        workers[number] = (worker){.number = number, .rounds = rounds};
        if (number)
            require(!pthread_create(&workers[number].thread, NULL, work, &workers[number]),
                    "a thread did not start");
    }
    work(workers);
    for (int number = 0; number < threads; number++) {
        if (number)
            pthread_join(workers[number].thread, NULL);
        sum += workers[number].sum;
    }
    *total = (long)rounds * threads * size;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

/* Each round adds one to a counter, by one of three calls, and sums the values that it found. */
static void *draw_tickets(void *argument)
{
    enum { LENGTH = 2100, COUNTER = LENGTH - 1 };
    static const long addends[LENGTH] = {[COUNTER] = 1};
    worker *self = argument;
    long found[LENGTH] = {0}, *ticket = &found[COUNTER];
    for (int round = 0; round < self->rounds; round++, self->sum += *ticket) {
        if (round % 32 == 0)
            MPI_Get_accumulate(addends, LENGTH, MPI_LONG, found, LENGTH, MPI_LONG, 0, at(0, 0),
                               LENGTH, MPI_LONG, MPI_SUM, win);
        else if (round % 8)
            MPI_Fetch_and_op(addends + COUNTER, ticket, MPI_LONG, 0, at(0, COUNTER), MPI_SUM, win);
        else
            for (long guess = -1, wish; guess != *ticket; MPI_Win_flush(0, win)) {
                guess = *ticket, wish = guess + 1;
                MPI_Compare_and_swap(&wish, &guess, ticket, MPI_LONG, 0, at(0, COUNTER), win);
            }
        MPI_Win_flush(0, win);
        note_progress();
    }
    return NULL;
}

void count_with(int threads)
{
    long total;
    begin(LOCK_ALL);
    long sum = contend(draw_tickets, threads, &total);
    end(LOCK_ALL);
    require_equal(sum, total * (total - 1) / 2, "the sum of the values that a counter gave");
}

/* A process holds a rank's lock only once, so its threads take turns at each target. */
static void *update_pairs(void *argument)
{
    static pthread_mutex_t turns[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    worker *self = argument;
    int target = self->number % 2 % size;
    for (int round = 0; round < self->rounds + self->rounds / 4; round++) {
        bool writes = round % 5 != 4;
        long pair[2];
        pthread_mutex_lock(&turns[target]);
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win);
        MPI_Get(pair, 2, MPI_LONG, target, at(target, 0), 2, MPI_LONG, win);
        MPI_Win_flush(target, win);
        require_equal(pair[1], pair[0], "the second of two words that only change together");
        for (int word = 0; writes && word < 2; word++) {
            pair[word]++;
            MPI_Put(&pair[word], 1, MPI_LONG, target, at(target, word), 1, MPI_LONG, win);
        }
        MPI_Win_unlock(target, win);
        pthread_mutex_unlock(&turns[target]);
        note_progress();
    }
    return NULL;
}

void update_with(int threads)
{
    long total, sum;
    contend(update_pairs, threads, &total);
    MPI_Allreduce(exposed, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    require_equal(sum, total, "the number of updates that took effect");
}

/* Ranks 0 and 2 pass a shared lock between them. Each lets go only once the other has it, or seems
   to be kept waiting. So rank 1 gets its exclusive lock only if later readers queue behind it. */
void locks_are_fair(void)
{
    long written = 0, heard = 0;
    if (size < 3 || rank > 2)
        return;
    if (rank)
        MPI_Recv(&heard, 1, MPI_LONG, rank == 1 ? 2 : 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(&size, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
    }
    for (bool first = true; rank != 1 && !written && !heard; first = false) {
        MPI_Request news = MPI_REQUEST_NULL;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(&written, 1, MPI_LONG, 0, at(0, 0), 1, MPI_LONG, win);
        MPI_Win_flush(0, win);
        MPI_Send(&written, 1, MPI_LONG, 2 - rank, 0, MPI_COMM_WORLD);
        if (first && rank == 2)
            MPI_Send(&written, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        if (!written)
            MPI_Irecv(&heard, 1, MPI_LONG, 2 - rank, 0, MPI_COMM_WORLD, &news);
        int has_it = 0;
        for (double limit = MPI_Wtime() + 0.03; !has_it && MPI_Wtime() < limit;)
            MPI_Test(&news, &has_it, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, win);
        MPI_Wait(&news, MPI_STATUS_IGNORE);
    }
}

void targets_serve(void)
{
    begin(LOCK_ALL);
    meet();
    for (long word = 0; word < 2; word++) {
        MPI_Accumulate(&size, 1, MPI_INT, next, at(next, word), 1, MPI_INT, MPI_REPLACE, win);
        MPI_Win_flush(next, win);
        while (!*(volatile long *)&exposed[word])
            word ? MPI_Iprobe(0, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE)
                 : MPI_Win_sync(win);
    }
    end(LOCK_ALL);
}
