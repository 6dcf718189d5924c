/* What a rank still owes the others when it ends a session or leaves. The argument names the case,
   and rank 1 is the one that leaves. */
// run: -n 2 -- session
// run: -n 2 --mca single_copy false -- receive
// run: -n 2 -- exchange
// run: -n 3 --mca btl self,sm -- first
#include "messages.h"

static char out[LARGEST], in[LARGEST];

/* The end of a session does not wait for the world model's messages. */
static void end_another_session(void)
{
    if (rank == 0) {
        for (int tag = 2; tag >= 0; tag--)
            MPI_Recv(in, LARGEST, MPI_BYTE, 1, tag, WORLD, MPI_STATUS_IGNORE);
        EXPECT(holds(in, LARGEST, 1));
        return;
    }
    MPI_Session session;
    MPI_Request request;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(out, LARGEST, MPI_BYTE, 0, 0, WORLD);
    MPI_Isend(out, LARGEST, MPI_BYTE, 0, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 2, WORLD);
}

/* The receive with tag 1 is never matched, and holds nobody up. */
static void free_receives(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(out, LARGEST, MPI_BYTE, 1, 0, WORLD, &request);
    for (int tag = 0; rank == 1 && tag < 2; tag++) {
        MPI_Irecv(in, tag ? 0 : LARGEST, MPI_BYTE, 0, tag, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        pause_for(50000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void cancel_and_free_exchanges(void)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Isendrecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, in, 1, MPI_BYTE, 0, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    EXPECT(was_cancelled(&status));
    if (rank == 1) {
        MPI_Isendrecv(out, LARGEST, MPI_BYTE, 0, 0, NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD,
                      &request);
        MPI_Request_free(&request);
    } else {
        pause_for(100000);
        MPI_Recv(in, LARGEST, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(holds(in, LARGEST, 1));
    }
}

/* Rank 1 has made the node's shared memory, and is done before rank 2 starts. */
static void outlive_the_first(void)
{
    if (rank == 1) {
        pause_for(200000);
        return;
    }
    MPI_Sendrecv(out, 9, MPI_BYTE, 2 - rank, 0, in, 9, MPI_BYTE, 2 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    EXPECT(holds(in, 9, (uint64_t)(2 - rank)));
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "", *early_rank = getenv("PMI_RANK");
    if (strcmp(name, "first") == 0 && early_rank)
        pause_for(*early_rank == '1' ? 0 : *early_rank == '0' ? 100000 : 600000);
    start_test(MPI_THREAD_SINGLE);
    fill(out, LARGEST, (uint64_t)rank);
    if (strcmp(name, "session") == 0)
        end_another_session();
    else if (strcmp(name, "receive") == 0)
        free_receives();
    else if (strcmp(name, "exchange") == 0)
        cancel_and_free_exchanges();
    else
        outlive_the_first();
    MPI_Finalize();
    if (strcmp(name, "receive") == 0 && rank == 1)
        EXPECT(holds(in, LARGEST, 0));
    return 0;
}
