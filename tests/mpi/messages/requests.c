/* Completing, inspecting, cancelling and freeing requests; probes; generalized requests. */
// run: -n 2
// run: -n 2 --mca btl self,unix
#include "messages.h"

enum { FEW = 3 };

static int peer, values[FEW];
static char *out, *in;

/* Of three receives from ourselves, the middle one is left null. */
static void post(MPI_Request *requests)
{
    for (int place = 0; place < FEW; place += 2)
        MPI_Irecv(&values[place], 1, MPI_INT, rank, place, WORLD, &requests[place]);
    requests[1] = MPI_REQUEST_NULL;
}

static void satisfy(int tag)
{
    MPI_Ssend(&(int){100 + tag}, 1, MPI_INT, rank, tag, WORLD);
    EXPECT_EQUAL(values[tag], 100 + tag);
    values[tag] = 0;
}

static void complete_all(void)
{
    MPI_Request requests[FEW];
    MPI_Status statuses[FEW];
    int flag;
    post(requests);
    satisfy(2);
    MPI_Testall(FEW, requests, &flag, statuses);
    EXPECT(!flag && requests[2] != MPI_REQUEST_NULL);
    MPI_Request_get_status_all(FEW, requests, &flag, statuses);
    EXPECT(!flag);
    satisfy(0);
    MPI_Request_get_status_all(FEW, requests, &flag, statuses);
    EXPECT(flag && requests[0] != MPI_REQUEST_NULL);
    expect_status(&statuses[2], rank, 2, sizeof(int));
    MPI_Testall(FEW, requests, &flag, memset(statuses, 1, sizeof statuses));
    EXPECT(flag && requests[0] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    expect_status(&statuses[0], rank, 0, sizeof(int));
    expect_status(&statuses[1], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    MPI_Waitall(FEW, requests, statuses);
    expect_status(&statuses[2], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

static void complete_any(void)
{
    MPI_Request requests[FEW];
    MPI_Status status;
    int flag, index;
    post(requests);
    MPI_Testany(FEW, requests, &index, &flag, &status);
    EXPECT(!flag && index == MPI_UNDEFINED);
    MPI_Test(&requests[2], &flag, &status);
    EXPECT(!flag);
    satisfy(2);
    MPI_Request_get_status_any(FEW, requests, &index, &flag, &status);
    EXPECT(flag && index == 2 && requests[2] != MPI_REQUEST_NULL);
    MPI_Waitany(FEW, requests, &index, &status);
    EXPECT(index == 2 && requests[2] == MPI_REQUEST_NULL);
    expect_status(&status, rank, 2, sizeof(int));
    satisfy(0);
    MPI_Testany(FEW, requests, &index, &flag, &status);
    EXPECT(flag && index == 0);
    MPI_Testany(FEW, requests, &index, &flag, &status);
    EXPECT(flag && index == MPI_UNDEFINED);
    MPI_Waitany(FEW, requests, &index, &status);
    EXPECT_EQUAL(index, MPI_UNDEFINED);
    expect_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

static void complete_some(void)
{
    MPI_Request requests[FEW];
    MPI_Status statuses[FEW];
    int found, indices[FEW];
    post(requests);
    MPI_Testsome(FEW, requests, &found, indices, statuses);
    EXPECT_EQUAL(found, 0);
    satisfy(2);
    MPI_Request_get_status_some(FEW, requests, &found, indices, statuses);
    EXPECT(found == 1 && indices[0] == 2);
    satisfy(0);
    MPI_Waitsome(FEW, requests, &found, indices, statuses);
    EXPECT(found == 2 && indices[0] == 0 && indices[1] == 2);
    expect_status(&statuses[1], rank, 2, sizeof(int));
    MPI_Waitsome(FEW, requests, &found, indices, statuses);
    EXPECT_EQUAL(found, MPI_UNDEFINED);
    MPI_Testsome(FEW, requests, &found, indices, statuses);
    EXPECT_EQUAL(found, MPI_UNDEFINED);
}

static void report_errors_in_statuses(void)
{
    MPI_Request requests[FEW];
    MPI_Status statuses[FEW];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    post(requests);
    satisfy(0);
    MPI_Send(out, 2, MPI_INT, rank, 2, WORLD);
    EXPECT_ERROR(MPI_Waitall(FEW, requests, statuses), MPI_ERR_IN_STATUS);
    EXPECT_ERROR(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EXPECT_ERROR(statuses[2].MPI_ERROR, MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static bool cancel(MPI_Request *request)
{
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    return was_cancelled(&status);
}

static void cancel_receives(void)
{
    MPI_Request request;
    MPI_Recv_init(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request);
    MPI_Start(&request);
    EXPECT(cancel(&request));
    MPI_Start(&request);
    MPI_Ssend(out, 1, MPI_INT, rank, 1, WORLD);
    EXPECT(!cancel(&request));
    MPI_Request_free(&request);
}

/* Each message is either cancelled or received. There are more than the transport has room for. */
static void cancel_sends(int bytes, bool synchronous)
{
    enum { SENDS = 40 };
    MPI_Request sends[SENDS];
    int cancelled[SENDS], theirs[SENDS], flag;
    for (int tag = 0; tag < SENDS; tag++)
        (synchronous ? MPI_Issend : MPI_Isend)(out, bytes, MPI_BYTE, peer, tag, WORLD, &sends[tag]);
    for (int tag = SENDS - 1; tag >= 0; tag--) {
        cancelled[tag] = cancel(&sends[tag]);
        EXPECT(cancelled[tag] || !synchronous);
    }
    MPI_Sendrecv(cancelled, SENDS, MPI_INT, peer, SENDS, theirs, SENDS, MPI_INT, peer, SENDS, WORLD,
                 MPI_STATUS_IGNORE);
    for (int tag = 0; tag < SENDS; tag++) {
        MPI_Iprobe(peer, tag, WORLD, &flag, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(flag, !theirs[tag]);
        if (flag)
            MPI_Recv(in, bytes, MPI_BYTE, peer, tag, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

static void probe_and_claim(int bytes)
{
    MPI_Request sends[2], receive;
    MPI_Message first, second;
    MPI_Status status;
    int flag;
    MPI_Isend(fill(out, bytes, 5), bytes, MPI_BYTE, peer, 8, WORLD, &sends[0]);
    MPI_Isend(&rank, 1, MPI_INT, peer, 8, WORLD, &sends[1]);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    expect_status(&status, peer, 8, bytes);
    EXPECT_EQUAL(count_of(&status, MPI_INT), bytes % 4 ? MPI_UNDEFINED : bytes / 4);
    MPI_Mprobe(peer, MPI_ANY_TAG, WORLD, &first, &status);
    expect_status(&status, peer, 8, bytes);
    do
        MPI_Improbe(MPI_ANY_SOURCE, 8, WORLD, &flag, &second, &status);
    while (!flag);
    MPI_Iprobe(peer, 8, WORLD, &flag, &status);
    EXPECT(!flag);
    MPI_Mrecv(values, 1, MPI_INT, &second, &status);
    EXPECT(values[0] == peer && second == MPI_MESSAGE_NULL);
    MPI_Imrecv(in, bytes, MPI_BYTE, &first, &receive);
    MPI_Wait(&receive, &status);
    expect_status(&status, peer, 8, bytes);
    EXPECT(holds(in, bytes, 5));
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
}

static void probe_no_process(void)
{
    MPI_Message message;
    MPI_Status status;
    MPI_Probe(MPI_PROC_NULL, 1, WORLD, &status);
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
    EXPECT(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(in, 1, MPI_INT, &message, memset(&status, 1, sizeof status));
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

static int queries, frees, cancels;

static int on_query(void *state, MPI_Status *status)
{
    queries++;
    MPI_Status_set_source(status, *(int *)state);
    MPI_Status_set_tag(status, 6);
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int on_free(void *state)
{
    frees += state == &peer;
    return MPI_SUCCESS;
}

static int on_cancel(void *state, int complete)
{
    cancels += state == &peer && !complete;
    return MPI_SUCCESS;
}

static void generalize(void)
{
    MPI_Request request, copy;
    MPI_Status status;
    MPI_Grequest_start(on_query, on_free, on_cancel, &peer, &request);
    MPI_Cancel(&request);
    EXPECT(!is_finished(request) && cancels == 1 && queries == 0);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    expect_status(&status, peer, 6, 3 * sizeof(int));
    EXPECT(queries == 1 && frees == 1);

    MPI_Grequest_start(on_query, on_free, on_cancel, &peer, &request);
    copy = request;
    MPI_Request_free(&request);
    EXPECT_EQUAL(frees, 1);
    MPI_Grequest_complete(copy);
    EXPECT_EQUAL(frees, 2);
}

/* The request, its type and its communicator are freed, and the sender finalizes at once. */
static void outlive_everything(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(LARGEST, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    if (rank == 0) {
        MPI_Isend(fill(out, LARGEST, 2), 1, type, peer, 0, comm, &request);
        MPI_Request_free(&request);
        MPI_Send(&peer, 1, MPI_INT, peer, 0, WORLD);
    } else {
        pause_for(50000);
        MPI_Irecv(in, 1, type, peer, 0, comm, &request);
    }
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    if (rank == 1) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        pause_for(50000);
        MPI_Recv(values, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(holds(in, LARGEST, 2) && values[0] == rank);
    }
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    peer = 1 - rank;
    out = allocate(LARGEST);
    in = allocate(LARGEST);
    complete_all();
    complete_any();
    complete_some();
    report_errors_in_statuses();
    cancel_receives();
    MPI_Barrier(WORLD);
    for (const int *bytes = sizes; bytes < sizes + LENGTH(sizes); bytes++) {
        cancel_sends(*bytes, false);
        cancel_sends(*bytes, true);
        probe_and_claim(*bytes);
    }
    probe_no_process();
    generalize();
    outlive_everything();
    MPI_Finalize();
    free(out);
    free(in);
    return 0;
}
