/* Floods and deep queues. The argument is the budget for unexpected payload, in MiB. */
// run: -n 3 --mca pml match -- 64
// run: -n 3 --mca pml match --mca pml_match_budget 1m --mca btl self,unix -- 1
#include "messages.h"

enum { FLOOD_MESSAGES = 8000, FLOOD_BYTES = 8192, DEPTH = 100000, END_TAG = DEPTH };

/* Rank 0 first wants each sender's last message, so it must take in every envelope. */
static void flood(long long budget)
{
    static char data[FLOOD_BYTES];
    static MPI_Request sends[FLOOD_MESSAGES];
    if (rank > 0) {
        fill(data, FLOOD_BYTES, (uint64_t)rank);
        for (int tag = 0; tag < FLOOD_MESSAGES; tag++)
            MPI_Isend(data, FLOOD_BYTES, MPI_BYTE, 0, tag, WORLD, &sends[tag]);
        MPI_Send(NULL, 0, MPI_BYTE, 0, END_TAG, WORLD);
        MPI_Waitall(FLOOD_MESSAGES, sends, MPI_STATUSES_IGNORE);
        return;
    }
    for (int source = 1; source < size; source++)
        MPI_Recv(NULL, 0, MPI_BYTE, source, END_TAG, WORLD, MPI_STATUS_IGNORE);
    long long held = read_level("pml_match_unexpected_bytes");
    EXPECT(held <= budget && held > budget / 4);
    EXPECT_EQUAL(read_level("pml_match_unexpected_messages"), (size - 1) * FLOOD_MESSAGES);
    for (int source = 1; source < size; source++)
        for (int tag = 0; tag < FLOOD_MESSAGES; tag++) {
            MPI_Status status;
            MPI_Recv(data, FLOOD_BYTES, MPI_BYTE, source, MPI_ANY_TAG, WORLD, &status);
            expect_status(&status, source, tag, FLOOD_BYTES);
            EXPECT(holds(data, tag % 64 ? 16 : FLOOD_BYTES, (uint64_t)source));
        }
    EXPECT_EQUAL(read_level("pml_match_unexpected_bytes"), 0);
}

/* Each message matches the receive at the far end of the queue, and the other way round. */
static void match_deep(bool receives_first)
{
    static MPI_Request receives[DEPTH];
    static int values[DEPTH];
    MPI_Request *sends = allocate(DEPTH * sizeof(MPI_Request));
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, receives_first ? 0 : MPI_PROC_NULL, END_TAG, WORLD,
                 MPI_STATUS_IGNORE);
        for (int tag = DEPTH - 1; tag >= 0; tag--) {
            values[tag] = ~tag;
            MPI_Isend(&values[tag], 1, MPI_INT, 0, tag, WORLD, &sends[tag]);
        }
        MPI_Send(NULL, 0, MPI_BYTE, receives_first ? MPI_PROC_NULL : 0, END_TAG, WORLD);
        MPI_Waitall(DEPTH, sends, MPI_STATUSES_IGNORE);
    } else if (rank == 0) {
        if (!receives_first)
            MPI_Recv(NULL, 0, MPI_BYTE, 1, END_TAG, WORLD, MPI_STATUS_IGNORE);
        for (int tag = 0; tag < DEPTH; tag++)
            MPI_Irecv(&values[tag], 1, MPI_INT, tag % 3 ? 1 : MPI_ANY_SOURCE, tag, WORLD,
                      &receives[tag]);
        if (receives_first) {
            EXPECT_EQUAL(read_level("pml_match_posted_receives"), DEPTH);
            MPI_Send(NULL, 0, MPI_BYTE, 1, END_TAG, WORLD);
        }
        MPI_Waitall(DEPTH, receives, MPI_STATUSES_IGNORE);
        for (int tag = 0; tag < DEPTH; tag++)
            EXPECT_EQUAL(values[tag], ~tag);
        memset(values, 0, sizeof values);
    }
    free(sends);
}

/* The others wait for rank 0's word, so that its queues hold only what a step has sent. */
static void end_step(void)
{
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Send(NULL, 0, MPI_BYTE, other, END_TAG + 1, WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, rank ? 0 : MPI_PROC_NULL, END_TAG + 1, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    long long budget = (argc > 1 ? strtoll(argv[1], NULL, 10) : 64) << 20;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    start_test(MPI_THREAD_SINGLE);
    for (int round = 0; round < 2; round++) { /* the second needs the credit of the first back */
        flood(budget);
        end_step();
        match_deep(round);
        end_step();
    }
    MPI_T_finalize();
    return MPI_Finalize();
}
