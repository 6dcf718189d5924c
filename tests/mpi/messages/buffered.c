/* Buffers for buffered sends. With no budget, every message waits in its buffer for its receive. */
// run: -n 2 --mca pml_match_budget 0
// run: -n 2 --mca pml_match_budget 0 --mca btl self,unix
#include "messages.h"

static char *out, *in, *memory;

static int room_for(int bytes)
{
    int packed;
    MPI_Pack_size(bytes, MPI_BYTE, WORLD, &packed);
    return packed + MPI_BSEND_OVERHEAD;
}

static int send(int bytes, int tag, MPI_Comm comm)
{
    return MPI_Bsend(fill(out, bytes, (uint64_t)tag), bytes, MPI_BYTE, 1 - rank, tag, comm);
}

static void receive(int bytes, int tag, MPI_Comm comm)
{
    MPI_Status status;
    MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, tag, comm, &status);
    expect_status(&status, 1 - rank, tag, bytes);
    EXPECT(holds(in, bytes, (uint64_t)tag));
}

static void detach(const void *attached, int bytes)
{
    void *address;
    int length;
    EXPECT_ERROR(MPI_Buffer_detach(&address, &length), MPI_SUCCESS);
    EXPECT(address == attached && length == bytes);
}

static void exact_buffer_holds_all(int alignment)
{
    int total = 0;
    for (int tag = 0; tag < LENGTH(sizes); tag++)
        total += room_for(sizes[tag]);
    memset(memory, GUARD, (size_t)total + 64);
    MPI_Buffer_attach(memory + alignment, total);
    EXPECT_ERROR(MPI_Buffer_attach(out, 1000), MPI_ERR_BUFFER);
    for (int tag = 0; tag < LENGTH(sizes); tag++)
        EXPECT_ERROR(send(sizes[tag], tag, WORLD), MPI_SUCCESS);
    EXPECT_ERROR(send(LARGEST, 99, WORLD), MPI_ERR_BUFFER);
    MPI_Barrier(WORLD);
    if (rank == 0) { /* detaching waits for the receives */
        detach(memory + alignment, total);
        memset(memory + alignment, 0, (size_t)total);
    } else {
        pause_for(5000);
    }
    for (int tag = LENGTH(sizes) - 1; tag >= 0; tag--)
        receive(sizes[tag], tag, WORLD);
    if (rank == 1)
        detach(memory + alignment, total);
    EXPECT(is_untouched(memory, alignment) && is_untouched(memory + alignment + total, 16));
}

/* The standard's model is a queue in a circle: it has room for these, whatever their order. */
static void space_is_used_again(void)
{
    enum { MOST = 3000, PENDING = 3, ROUNDS = 300 };
    int bytes[ROUNDS], total = (PENDING + 1) * room_for(MOST);
    uint64_t seed = 1;
    MPI_Buffer_attach(memory, total);
    for (int tag = 0; tag < ROUNDS + PENDING; tag++) {
        if (tag >= PENDING)
            receive(bytes[tag - PENDING], tag - PENDING, WORLD);
        MPI_Barrier(WORLD);
        if (tag < ROUNDS) {
            bytes[tag] = 1 + (int)random_below(&seed, MOST);
            EXPECT_ERROR(send(bytes[tag], tag, WORLD), MPI_SUCCESS);
        }
    }
    detach(memory, total);
}

static void flush_automatic_buffer(void)
{
    MPI_Request flush;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int tag = 0; tag < 8; tag++)
        EXPECT_ERROR(send(LARGEST, tag, WORLD), MPI_SUCCESS);
    MPI_Buffer_iflush(&flush);
    EXPECT(!is_finished(flush));
    MPI_Barrier(WORLD);
    for (int tag = 0; tag < 8; tag++)
        receive(LARGEST, tag, WORLD);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    EXPECT_ERROR(MPI_Buffer_flush(), MPI_SUCCESS);
    detach(MPI_BUFFER_AUTOMATIC, 0);
}

static void buffers_of_a_session_and_a_communicator(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request flushes[2];
    void *address;
    int bytes;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);

    MPI_Session_attach_buffer(session, memory, room_for(5000));
    EXPECT_ERROR(send(5000, 1, WORLD), MPI_ERR_BUFFER);
    EXPECT_ERROR(send(5000, 1, comm), MPI_SUCCESS);
    EXPECT_ERROR(send(5000, 2, comm), MPI_ERR_BUFFER);
    MPI_Comm_attach_buffer(comm, memory + LARGEST, room_for(5000));
    EXPECT_ERROR(send(5000, 2, comm), MPI_SUCCESS);
    MPI_Session_iflush_buffer(session, &flushes[0]);
    MPI_Comm_iflush_buffer(comm, &flushes[1]);
    MPI_Barrier(WORLD);
    receive(5000, 2, comm);
    MPI_Comm_flush_buffer(comm);
    EXPECT(is_finished(flushes[1]) && !is_finished(flushes[0]));
    MPI_Barrier(WORLD);
    receive(5000, 1, comm);
    MPI_Session_flush_buffer(session);
    MPI_Waitall(2, flushes, MPI_STATUSES_IGNORE);

    MPI_Comm_detach_buffer(comm, &address, &bytes);
    EXPECT(address == memory + LARGEST && bytes == room_for(5000));
    MPI_Session_detach_buffer(session, &address, &bytes);
    EXPECT(address == memory && bytes == room_for(5000));
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    out = allocate(LARGEST);
    in = allocate(LARGEST);
    memory = allocate(2L * LARGEST);
    EXPECT_ERROR(send(1, 0, WORLD), MPI_ERR_BUFFER);
    for (int alignment = 0; alignment <= 9; alignment++)
        exact_buffer_holds_all(alignment);
    space_is_used_again();
    flush_automatic_buffer();
    buffers_of_a_session_and_a_communicator();
    free(out);
    free(in);
    free(memory);
    return MPI_Finalize();
}
