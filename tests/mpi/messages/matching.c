/* Random sends, receives, probes and cancels, against two plain lists. Rank 0 receives. Every rank
   draws the same events, and each message has arrived before the next event. */
// run: -n 3
// run: -n 3 --mca btl self,unix
// long: -n 4 -- 400
// check: --mca check_buffering off
#include "messages.h"

enum { EVENTS = 600, COMMS = 2, SYNC_TAG = 0 };

typedef struct item {
    int comm, source, tag;
    int number; /* a message's own; in a receive, that of the message that it must get */
    bool waiting;
    MPI_Request request;
    int value;
} item;

static MPI_Comm comms[COMMS];
static item messages[EVENTS], receives[EVENTS];
static int message_count, receive_count;

static bool matches(const item *pattern, const item *message)
{
    return pattern->comm == message->comm &&
           (pattern->source == MPI_ANY_SOURCE || pattern->source == message->source) &&
           (pattern->tag == MPI_ANY_TAG || pattern->tag == message->tag);
}

static item *oldest_message_for(const item *pattern)
{
    for (item *message = messages; message < messages + message_count; message++)
        if (message->waiting && matches(pattern, message))
            return message;
    return NULL;
}

static void pair(item *receive, item *message)
{
    receive->waiting = message->waiting = false;
    receive->number = message->number;
}

static void send(item drawn)
{
    item *message = &messages[message_count];
    *message = drawn;
    message->number = message_count++;
    if (rank == drawn.source) {
        MPI_Recv(NULL, 0, MPI_BYTE, rank ? 0 : MPI_PROC_NULL, SYNC_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&message->number, 1, MPI_INT, 0, drawn.tag, comms[drawn.comm]);
        MPI_Send(NULL, 0, MPI_BYTE, 0, SYNC_TAG, WORLD);
    }
    if (rank == 0)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, drawn.source ? drawn.source : MPI_PROC_NULL, SYNC_TAG, NULL,
                     0, MPI_BYTE, drawn.source, SYNC_TAG, WORLD, MPI_STATUS_IGNORE);
    for (item *receive = receives; receive < receives + receive_count && message->waiting;
         receive++)
        if (receive->waiting && matches(receive, message))
            pair(receive, message);
}

static void post(item pattern)
{
    item *receive = &receives[receive_count++], *message = oldest_message_for(&pattern);
    *receive = pattern;
    if (message)
        pair(receive, message);
    if (rank == 0)
        MPI_Irecv(&receive->value, 1, MPI_INT, pattern.source, pattern.tag, comms[pattern.comm],
                  &receive->request);
}

static void probe(item pattern, bool claim)
{
    item *message = oldest_message_for(&pattern);
    MPI_Message claimed;
    MPI_Status status;
    int found, value;
    if (message && claim)
        message->waiting = false;
    if (rank != 0)
        return;
    if (claim)
        MPI_Improbe(pattern.source, pattern.tag, comms[pattern.comm], &found, &claimed, &status);
    else
        MPI_Iprobe(pattern.source, pattern.tag, comms[pattern.comm], &found, &status);
    EXPECT_EQUAL(found, message != NULL);
    if (message)
        expect_status(&status, message->source, message->tag, sizeof(int));
    if (message && claim) {
        MPI_Mrecv(&value, 1, MPI_INT, &claimed, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, message->number);
    }
}

static void cancel(item *receive)
{
    if (rank == 0 && receive->waiting)
        MPI_Cancel(&receive->request);
    receive->waiting = false;
}

static void settle(void)
{
    for (item *receive = receives; receive < receives + receive_count; receive++)
        cancel(receive);
    for (item *message = messages; message < messages + message_count; message++)
        if (message->waiting)
            probe(*message, true);
    for (item *receive = receives; rank == 0 && receive < receives + receive_count; receive++) {
        MPI_Status status;
        MPI_Wait(&receive->request, &status);
        EXPECT_EQUAL(was_cancelled(&status), receive->number < 0);
        if (receive->number >= 0) {
            const item *message = &messages[receive->number];
            expect_status(&status, message->source, message->tag, sizeof(int));
            EXPECT_EQUAL(receive->value, receive->number);
        }
    }
    message_count = receive_count = 0;
}

static void play(uint64_t seed)
{
    uint64_t tags = 1 + seed % 3 * seed % 200, wild_in_8 = seed % 4, sends_in_16 = 4 + seed % 7;
    for (int event = 0; event < EVENTS; event++) {
        item drawn = {.number = -1, .waiting = true};
        drawn.comm = (int)random_below(&seed, COMMS);
        drawn.source = (int)random_below(&seed, (uint64_t)size);
        drawn.tag = (int)random_below(&seed, tags) * 4096;
        uint64_t kind = random_below(&seed, 16);
        if (kind < sends_in_16) {
            send(drawn);
            continue;
        }
        drawn.source = random_below(&seed, 8) < wild_in_8 ? MPI_ANY_SOURCE : drawn.source;
        drawn.tag = random_below(&seed, 8) < wild_in_8 ? MPI_ANY_TAG : drawn.tag;
        if (kind < 13)
            post(drawn);
        else if (kind < 15)
            probe(drawn, kind == 14);
        else if (receive_count)
            cancel(&receives[random_below(&seed, (uint64_t)receive_count)]);
    }
    settle();
}

int main(int argc, char **argv)
{
    uint64_t seeds = argc > 1 ? strtoul(argv[1], NULL, 10) : 24;
    start_test(MPI_THREAD_SINGLE);
    for (int comm = 0; comm < COMMS; comm++)
        MPI_Comm_dup(WORLD, &comms[comm]);
    for (uint64_t seed = 1; seed <= seeds; seed++)
        play(seed);
    for (int comm = 0; comm < COMMS; comm++)
        MPI_Comm_free(&comms[comm]);
    return MPI_Finalize();
}
