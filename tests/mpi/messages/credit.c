/* Flow control gives credit to the peers that are sending, within one budget for all jobs. The
   arguments are a case and a number of KiB. */
// run: -n 2 --mca pml match -- exchange 40000
// run: -n 2 --mca pml match --mca btl self,tcp -- exchange 40000
// run: -n 16 --mca pml match --mca pml_match_budget 1m -- exchange 600
// run: -n 1 --mca pml match --mca pml_match_budget 1m -- children 1024
// check: --mca check_buffering off
#include "messages.h"

enum { KIB = 1024, CHILDREN = 4, FLOOD = 1000 };

static char data[KIB];

/* Both send everything before either receives. */
static void exchange(int other, int messages, MPI_Comm comm)
{
    for (int message = 0; message < messages; message++)
        MPI_Send(fill(data, 8, (uint64_t)message), KIB, MPI_BYTE, other, 0, comm);
    for (int message = 0; message < messages; message++) {
        MPI_Recv(data, KIB, MPI_BYTE, other, 0, comm, MPI_STATUS_IGNORE);
        EXPECT(holds(data, 8, (uint64_t)message));
    }
}

/* Each rank takes its turn with rank 0, so credit that earlier ones keep must not starve it. */
static void exchange_in_turn(int messages)
{
    for (int other = 1; other < size; other++) {
        if (rank == 0 || rank == other)
            exchange(other - rank, messages, WORLD);
        MPI_Barrier(WORLD);
    }
}

static void flood(MPI_Comm parent)
{
    static MPI_Request sends[FLOOD];
    for (int message = 0; message < FLOOD; message++)
        MPI_Isend(data, KIB, MPI_BYTE, 0, 1, parent, &sends[message]);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 2, parent);
    MPI_Waitall(FLOOD, sends, MPI_STATUSES_IGNORE);
}

static void take_flood(MPI_Comm children, long long budget)
{
    for (int child = 0; child < CHILDREN; child++)
        MPI_Recv(NULL, 0, MPI_BYTE, child, 2, children, MPI_STATUS_IGNORE);
    long long held = read_level("pml_match_unexpected_bytes");
    EXPECT(held <= budget && held > budget / 2);
    for (int message = 0; message < CHILDREN * FLOOD; message++)
        MPI_Recv(data, KIB, MPI_BYTE, MPI_ANY_SOURCE, 1, children, MPI_STATUS_IGNORE);
}

static void use_children(char **argv, long long budget)
{
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    bool is_parent = others == MPI_COMM_NULL;
    if (is_parent)
        MPI_Comm_spawn(argv[0], argv + 1, CHILDREN, MPI_INFO_NULL, 0, WORLD, &others,
                       MPI_ERRCODES_IGNORE);
    if (rank == 0)
        exchange(0, 600, others);
    MPI_Barrier(others);
    if (is_parent)
        take_flood(others, budget);
    else
        flood(others);
    MPI_Comm_disconnect(&others);
}

int main(int argc, char **argv)
{
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    start_test(MPI_THREAD_SINGLE);
    EXPECT_EQUAL(argc, 3);
    int kibibytes = (int)strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "exchange") == 0)
        exchange_in_turn(kibibytes);
    else
        use_children(argv, (long long)kibibytes * KIB);
    MPI_T_finalize();
    return MPI_Finalize();
}
