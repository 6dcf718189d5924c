/* The contract of a pml component, as a plain MPI program: pml NAME. Each rank sends to the next in
   a ring. With pml/match, it also tries whichever btl is selected. */
// run: -n 1 --mca pml match -- match
// run: -n 3 --mca pml match -- match
// run: -n 3 --mca pml match --mca btl self,tcp -- match
#include <mpi.h>
#include <pthread.h>

#include "rules.h"

#define WORLD MPI_COMM_WORLD

enum { LONGEST = 600000, NAP_US = 30000 };

static int next, previous;
static unsigned char *outbox, *inbox;

static void on_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*code, text, &(int){0});
    require(false, "a call failed: %s", text);
}

static void meet(void)
{
    MPI_Barrier(WORLD);
    note_progress();
}

static void require_status(const MPI_Status *status, int source, int tag, int bytes)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    require_equal(status->MPI_SOURCE, source, "the source");
    require_equal(status->MPI_TAG, tag, "the tag");
    require_equal(count, bytes, "the length");
}

/* All sends that are under way share the outbox, so a message is known by its length. */
static MPI_Request start_send(int bytes, int tag, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Isend(outbox, bytes, MPI_BYTE, next, tag, comm, &request);
    return request;
}

static void finish(MPI_Request request)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void expect_message(int source, int tag, MPI_Comm comm, int true_tag, int bytes)
{
    MPI_Status status;
    memset(inbox, 0, (size_t)bytes + 1);
    MPI_Recv(inbox, LONGEST, MPI_BYTE, source, tag, comm, &status);
    require_status(&status, previous, true_tag, bytes);
    require_pattern(inbox, bytes, 1, 0);
    require(!inbox[bytes], "a receive writes past its message");
}

static void carries_every_length(void)
{
    for (int bytes = 0; bytes <= LONGEST; bytes += bytes < 70 ? 1 : bytes / 3) {
        MPI_Request send = start_send(bytes, 1, WORLD);
        expect_message(previous, 1, WORLD, 1, bytes);
        finish(send);
    }
}

static void carries_any_layout(void)
{
    MPI_Datatype types[3] = {[1] = MPI_BYTE};
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &types[2]);
    MPI_Type_commit(&types[2]);
    unsigned char *source = new_zeroes(2 * LONGEST);
    for (int bytes = 3; bytes <= LONGEST; bytes *= 10)
        for (int strides = 1; strides < 4; strides++) {
            int from = 1 + strides / 2, to = 1 + strides % 2;
            write_pattern(source, bytes, from, 5);
            memset(inbox, 0, 2 * (size_t)bytes);
            MPI_Sendrecv(source, bytes, types[from], next, 0, inbox, bytes, types[to], previous, 0,
                         WORLD, MPI_STATUS_IGNORE);
            require_pattern(inbox, bytes, to, 5);
            for (int place = 0; place < bytes && to == 2; place++)
                require(!inbox[2 * place + 1], "a receive writes into a gap");
        }
    free(source);
    MPI_Type_free(&types[2]);
}

static int length_of(int message)
{
    return message % 10 == 3 ? LONGEST / 4 + message : message;
}

static void keeps_the_senders_order(void)
{
    enum { COUNT = 100 };
    MPI_Request sends[COUNT];
    for (int i = 0; i < COUNT; i++)
        sends[i] = start_send(length_of(i), i % 3, WORLD);
    for (int i = 0; i < COUNT; i++)
        expect_message(i % 2 ? MPI_ANY_SOURCE : previous, i % 5 < 2 ? MPI_ANY_TAG : i % 3, WORLD,
                       i % 3, length_of(i));
    MPI_Waitall(COUNT, sends, MPI_STATUSES_IGNORE);
}

static void keeps_the_receivers_order(void)
{
    enum { COUNT = 16 };
    MPI_Request receives[COUNT];
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, i % 2 ? MPI_ANY_SOURCE : previous,
                  i % 3 ? 7 : MPI_ANY_TAG, WORLD, &receives[i]);
    meet(); /* whose own messages these must not match */
    for (int i = 0; i < COUNT; i++)
        MPI_Send(&i, 1, MPI_INT, next, 7, WORLD);
    MPI_Waitall(COUNT, receives, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++)
        require_equal(values[i], i, "the message that a receive got");
}

static void matches_the_whole_envelope(void)
{
    MPI_Comm twin;
    int *largest;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &largest, &(int){0});
    require(*largest >= 32767, "MPI_TAG_UB is %d", *largest);
    MPI_Comm_dup(WORLD, &twin);
    MPI_Request sends[] = {start_send(1, 0, twin), start_send(2, *largest, WORLD),
                           start_send(3, *largest / 2, WORLD), start_send(4, 0, WORLD)};
    expect_message(previous, 0, WORLD, 0, 4);
    expect_message(MPI_ANY_SOURCE, *largest / 2, WORLD, *largest / 2, 3);
    expect_message(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, *largest, 2);
    expect_message(previous, MPI_ANY_TAG, twin, 0, 1);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
    meet();
    MPI_Request own;
    MPI_Isend(&rank, 1, MPI_INT, 0, 9, twin, &own);
    for (int source = size - 1, value; source >= 0 && rank == 0; source--) {
        MPI_Recv(&value, 1, MPI_INT, source, 9, twin, MPI_STATUS_IGNORE);
        require_equal(value, source, "the sender of a message");
    }
    finish(own);
    MPI_Comm_free(&twin);
}

static void holds_many_messages(void)
{
    enum { COUNT = 3000 };
    static MPI_Request sends[COUNT];
    for (int i = 0; i < COUNT; i++)
        sends[i] = start_send(i % 100, i, WORLD);
    expect_message(previous, COUNT - 1, WORLD, COUNT - 1, (COUNT - 1) % 100);
    for (int i = 0; i < COUNT - 1; i++)
        expect_message(previous, i, WORLD, i, i % 100);
    MPI_Waitall(COUNT, sends, MPI_STATUSES_IGNORE);
}

static void waits_for_the_match(void)
{
    for (int bytes = 0; bytes <= LONGEST; bytes = 100 * bytes + 30) {
        MPI_Request send;
        int is_done;
        MPI_Issend(outbox, bytes, MPI_BYTE, next, 2, WORLD, &send);
        MPI_Probe(previous, 2, WORLD, MPI_STATUS_IGNORE);
        meet();
        MPI_Test(&send, &is_done, MPI_STATUS_IGNORE);
        require(!is_done, "a send of %d bytes has ended before its receive began", bytes);
        meet();
        expect_message(previous, 2, WORLD, 2, bytes);
        finish(send);
    }
}

static void truncate_once(MPI_Comm comm, int bytes, int room, bool is_expected)
{
    MPI_Request send, receive;
    int class, stored;
    MPI_Status status;
    memset(inbox, 0, (size_t)bytes);
    if (is_expected)
        MPI_Irecv(inbox, room, MPI_BYTE, previous, 3, comm, &receive);
    meet();
    send = start_send(bytes, 3, comm);
    if (!is_expected) {
        MPI_Probe(previous, 3, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(inbox, room, MPI_BYTE, previous, 3, comm, &receive);
    }
    MPI_Error_class(MPI_Wait(&receive, &status), &class);
    require_equal(class, MPI_ERR_TRUNCATE, "the error class");
    MPI_Get_count(&status, MPI_BYTE, &stored);
    require(stored == room || (stored == 0 && room > 4096), "%d bytes of %d count", stored, room);
    require_pattern(inbox, stored, 1, 0);
    for (int place = room; place < bytes; place++)
        require(!inbox[place], "a receive writes past its buffer");
    require_equal(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS, "the sender's result");
}

static void truncates(void)
{
    static const int cases[][2] = {
        {8, 7}, {8, 0}, {20000, 100}, {LONGEST, 0}, {LONGEST, LONGEST - 1}};
    MPI_Comm lenient;
    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++)
        truncate_once(lenient, cases[i / 2][0], cases[i / 2][1], i % 2);
    MPI_Comm_free(&lenient);
}

static void probes(void)
{
    for (int bytes = 5; bytes < LONGEST; bytes += LONGEST - 10) {
        MPI_Request sends[] = {start_send(bytes, 4, WORLD), start_send(1, 4, WORLD)};
        MPI_Status status;
        MPI_Message claim;
        int is_there;
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        require_status(&status, previous, 4, bytes);
        MPI_Iprobe(previous, 5, WORLD, &is_there, MPI_STATUS_IGNORE);
        require(!is_there, "a probe finds a tag that nobody sent");
        MPI_Mprobe(previous, 4, WORLD, &claim, &status);
        require_status(&status, previous, 4, bytes);
        expect_message(previous, 4, WORLD, 4, 1);
        memset(inbox, 0, (size_t)bytes);
        MPI_Mrecv(inbox, bytes, MPI_BYTE, &claim, &status);
        require_status(&status, previous, 4, bytes);
        require_pattern(inbox, bytes, 1, 0);
        MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    }
}

static void cancels_a_receive(void)
{
    MPI_Request receive;
    MPI_Status status;
    int is_cancelled;
    MPI_Irecv(inbox, LONGEST, MPI_BYTE, previous, 6, WORLD, &receive);
    MPI_Cancel(&receive);
    MPI_Wait(&receive, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    require(is_cancelled, "a receive that nothing matches is not cancelled");
    meet();
    MPI_Request send = start_send(10, 6, WORLD);
    expect_message(previous, 6, WORLD, 6, 10);
    finish(send);
}

static void forgets_a_context(void)
{
    for (int round = 1; round <= 20; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Request sends[] = {start_send(round, 0, comm), start_send(0, 1, comm)};
        expect_message(previous, MPI_ANY_TAG, comm, 0, round);
        MPI_Probe(previous, 1, comm, MPI_STATUS_IGNORE); /* and it is never received */
        MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
        MPI_Comm_free(&comm);
    }
}

static void wakes(void)
{
    for (int bytes = 5; bytes < LONGEST && size > 1; bytes += LONGEST - 10)
        for (int late = 0; late < 2; late++) {
            meet();
            if (rank == late)
                usleep(NAP_US);
            if (rank == 0)
                MPI_Ssend(outbox, bytes, MPI_BYTE, next, 8, WORLD);
            else if (rank == 1)
                expect_message(previous, 8, WORLD, 8, bytes);
        }
}

static void *pass_numbers(void *tag)
{
    for (int i = 0, value; i < 100; i++) {
        MPI_Sendrecv(&i, 1, MPI_INT, next, *(int *)tag, &value, 1, MPI_INT, previous, *(int *)tag,
                     WORLD, MPI_STATUS_IGNORE);
        require_equal(value, i, "the number that a thread got");
        note_progress();
    }
    return NULL;
}

static void serves_threads(void)
{
    static int tags[] = {0, 1, 2};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        require(!pthread_create(&threads[i], NULL, pass_numbers, &tags[i]), "no thread starts");
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static const rule contract[] = {
    {"a message of any length arrives whole, with its status", carries_every_length},
    {"either side may have gaps in its data", carries_any_layout},
    {"messages match in the order of their sends", keeps_the_senders_order},
    {"receives match in the order of their posting, and in their lane", keeps_the_receivers_order},
    {"context, source and tag all count", matches_the_whole_envelope},
    {"a message passes any number that wait for their receives", holds_many_messages},
    {"a synchronous send ends only once it has matched", waits_for_the_match},
    {"a receive that is too short ends in MPI_ERR_TRUNCATE", truncates},
    {"probe leaves a message, and a claim takes it out of matching", probes},
    {"a cancelled receive matches nothing", cancels_a_receive},
    {"forget drops what a context has not received", forgets_a_context},
    {"a sleeping sender or receiver is woken", wakes},
    {"any thread may call", serves_threads},
};

int main(int argc, char **argv)
{
    static const char parting[] = "a message outlives its sender's MPI_Finalize";
    if (argc != 2) {
        fprintf(stderr, "usage: %s COMPONENT\n", argv[0]);
        return 2;
    }
    framework = "pml";
    component = argv[1];
    setenv("WEFT_MCA_pml", component, true);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    outbox = new_zeroes(LONGEST);
    inbox = new_zeroes(2 * LONGEST);
    write_pattern(outbox, LONGEST, 1, 0);
    check_rules(contract, sizeof contract / sizeof *contract, meet);

    hold_to(parting);
    if (rank == 0 && size > 1) {
        usleep(3 * NAP_US);
        expect_message(previous, 0, WORLD, 0, 100);
    } else if (rank > 0 && next == 0) {
        MPI_Send(outbox, 100, MPI_BYTE, next, 0, WORLD);
    }
    MPI_Finalize();
    if (rank == 0)
        printf("ok %s\n", parting);
    return 0;
}
