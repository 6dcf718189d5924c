/* Every mode and form of sending, at every size, to a peer and to oneself. */
// run: -n 2
// run: -n 2 --mca single_copy false -- long
// run: -n 2 --mca pml_match_budget 0
// run: -n 2 --mca btl self,unix
// run: -n 1
#include "messages.h"

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int requested_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct mode {
    blocking_send *blocking;
    requested_send *nonblocking, *persistent;
} modes[] = {{MPI_Send, MPI_Isend, MPI_Send_init},
             {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
             {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
             {MPI_Rsend, MPI_Irsend, MPI_Rsend_init}};

static char *out, *in;
static int peer;

static void expect_arrival(MPI_Request *receive, int bytes, int seed)
{
    MPI_Status status;
    MPI_Wait(receive, &status);
    expect_status(&status, peer, 7, bytes);
    EXPECT(holds(in, bytes, (uint64_t)(seed + peer)) && is_untouched(in + bytes, 8));
}

static void get_ready(MPI_Request *receive, int bytes, int seed)
{
    memset(in, GUARD, (size_t)bytes + 8);
    fill(out, bytes, (uint64_t)seed + (uint64_t)rank);
    MPI_Start(receive);
    MPI_Barrier(WORLD);
}

static void exchange_in_each_form(const struct mode *mode, int bytes)
{
    MPI_Request receive, send;
    MPI_Recv_init(in, bytes + 8, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);
    get_ready(&receive, bytes, 10);
    mode->blocking(out, bytes, MPI_BYTE, peer, 7, WORLD);
    expect_arrival(&receive, bytes, 10);

    get_ready(&receive, bytes, 20);
    mode->nonblocking(out, bytes, MPI_BYTE, peer, 7, WORLD, &send);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    EXPECT(send == MPI_REQUEST_NULL);
    expect_arrival(&receive, bytes, 20);

    mode->persistent(out, bytes, MPI_BYTE, peer, 7, WORLD, &send);
    for (int seed = 30; seed <= 40; seed += 10) { /* it reads its buffer at each start */
        get_ready(&receive, bytes, seed);
        MPI_Startall(1, &send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        EXPECT(send != MPI_REQUEST_NULL);
        expect_arrival(&receive, bytes, seed);
    }
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
}

static void synchronous_send_waits_for_its_match(int bytes)
{
    MPI_Request send;
    MPI_Ssend_init(out, bytes, MPI_BYTE, peer, 3, WORLD, &send);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&send);
        MPI_Probe(peer, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        EXPECT(!is_finished(send));
        MPI_Barrier(WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, peer, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&send);
}

static void exchange_in_one_call(int bytes)
{
    MPI_Status status;
    MPI_Request request;
    fill(out, bytes, (uint64_t)rank);
    MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 1, in, bytes, MPI_BYTE, peer, 1, WORLD, &status);
    expect_status(&status, peer, 1, bytes);
    EXPECT(holds(in, bytes, (uint64_t)peer));
    MPI_Sendrecv_replace(in, bytes, MPI_BYTE, peer, 2, MPI_ANY_SOURCE, 2, WORLD, &status);
    expect_status(&status, peer, 2, bytes);
    EXPECT(holds(in, bytes, (uint64_t)rank));
    MPI_Isendrecv_replace(in, bytes, MPI_BYTE, peer, 3, peer, 3, WORLD, &request);
    MPI_Wait(&request, &status);
    expect_status(&status, peer, 3, bytes);
    EXPECT(holds(in, bytes, (uint64_t)peer));
    MPI_Isendrecv(in, bytes, MPI_BYTE, peer, 4, memset(out, 0, (size_t)bytes), bytes, MPI_BYTE,
                  peer, 4, WORLD, &request);
    MPI_Wait(&request, &status);
    expect_status(&status, peer, 4, bytes);
    EXPECT(holds(out, bytes, (uint64_t)rank));
}

/* MPI leaves this open. Where UCX places a message by itself, it stores none of a truncated one. */
static int stored_in(int room)
{
    const char *pml = getenv("WEFT_MCA_pml");
    return pml && strcmp(pml, "ucx") == 0 && room > 4096 ? 0 : room;
}

static void truncate_to(int room, int bytes, bool expected)
{
    MPI_Request receive, sends[2];
    MPI_Status status;
    int later = rank;
    memset(in, GUARD, (size_t)bytes);
    if (expected)
        MPI_Irecv(in, room, MPI_BYTE, peer, 5, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Isend(fill(out, bytes, 1), bytes, MPI_BYTE, peer, 5, WORLD, &sends[0]);
    MPI_Isend(&rank, 1, MPI_INT, peer, 5, WORLD, &sends[1]);
    if (!expected) {
        MPI_Probe(peer, 5, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in, room, MPI_BYTE, peer, 5, WORLD, &receive);
    }
    EXPECT_ERROR(MPI_Wait(&receive, &status), MPI_ERR_TRUNCATE);
    expect_status(&status, peer, 5, stored_in(room));
    EXPECT(holds(in, stored_in(room), 1) && is_untouched(in + room, bytes - room));
    EXPECT_ERROR(MPI_Recv(&later, 1, MPI_INT, peer, 5, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQUAL(later, peer);
    EXPECT_ERROR(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE), MPI_SUCCESS);
}

static void scatter_and_gather(int bytes)
{
    int count = bytes / 3 / 2;
    MPI_Datatype every_other;
    MPI_Type_vector(count, 3, 6, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    memset(in, GUARD, (size_t)bytes);
    MPI_Sendrecv(fill(out, 3L * count, 9), 3 * count, MPI_BYTE, peer, 0, in, 1, every_other, peer,
                 0, WORLD, MPI_STATUS_IGNORE);
    for (int place = 0; place < 6 * count; place++)
        EXPECT_EQUAL((unsigned char)in[place],
                     place % 6 < 3 ? pattern_at(place / 6 * 3 + place % 6, 9) : GUARD);
    MPI_Sendrecv(in, 1, every_other, peer, 0, memset(out, 0, (size_t)bytes), 3 * count, MPI_BYTE,
                 peer, 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT(holds(out, 3L * count, 9));
    MPI_Type_free(&every_other);
}

/* It is longer than any cache, and neither end is aligned. */
static void exchange_past_the_cache(void)
{
    enum { BYTES = (64 << 20) + 13 };
    char *sent = fill(allocate(BYTES), BYTES, 3), *received = allocate(BYTES + 16);
    memset(received, GUARD, BYTES + 16);
    MPI_Sendrecv(sent, BYTES, MPI_BYTE, peer, 0, received + 5, BYTES, MPI_BYTE, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    EXPECT(memcmp(sent, received + 5, BYTES) == 0);
    EXPECT(is_untouched(received, 5) && is_untouched(received + 5 + BYTES, 11));
    free(sent);
    free(received);
}

static void talk_to_no_process(void)
{
    MPI_Request request;
    MPI_Status status;
    for (const struct mode *mode = modes; mode < modes + LENGTH(modes); mode++) {
        EXPECT_ERROR(mode->blocking(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD), MPI_SUCCESS);
        mode->nonblocking(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        EXPECT(is_finished(request));
        MPI_Request_free(&request);
        mode->persistent(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        MPI_Start(&request);
        EXPECT(is_finished(request));
        MPI_Request_free(&request);
    }
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 4, WORLD, &status);
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Recv_init(in, 1, MPI_INT, MPI_PROC_NULL, 4, WORLD, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, memset(&status, 1, sizeof status));
        expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    }
    MPI_Request_free(&request);
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 memset(&status, 1, sizeof status));
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

static void refuse_bad_arguments(void)
{
    MPI_Request request;
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_INT, 0, 0, MPI_COMM_NULL, &request), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Ssend_init(out, -1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD, &request), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, uncommitted, 0, 0, WORLD, &request), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request), MPI_ERR_TAG);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_INT, size, 0, WORLD, &request), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Ssend_init(NULL, 1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Ssend_init(out, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_REQUEST);
    MPI_Type_free(&uncommitted);
}

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    peer = size - 1 - rank;
    out = allocate(LARGEST);
    in = allocate(LARGEST + 8);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (const int *bytes = sizes; bytes < sizes + LENGTH(sizes); bytes++) {
        for (int mode = 0; mode < LENGTH(modes); mode++)
            exchange_in_each_form(&modes[mode], *bytes);
        synchronous_send_waits_for_its_match(*bytes);
        exchange_in_one_call(*bytes);
        scatter_and_gather(*bytes);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (const int *bytes = sizes + 1; bytes < sizes + LENGTH(sizes); bytes++)
        for (int expected = 0; expected < 2; expected++) {
            truncate_to(0, *bytes, expected);
            truncate_to(*bytes / 3, *bytes, expected);
            truncate_to(*bytes - 1, *bytes, expected);
        }
    if (argc > 1 && strcmp(argv[1], "long") == 0)
        exchange_past_the_cache();
    talk_to_no_process();
    refuse_bad_arguments();
    free(out);
    free(in);
    return MPI_Finalize();
}
