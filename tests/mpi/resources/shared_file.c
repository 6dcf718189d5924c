/* Which ranks share the node's file, and that all is right between those that do not.
     handed_on    rank 0 makes the file and leaves by _exit; rank 1 hands it to the late 2 and 3
     split        nobody hands it on, so the late ranks 2 and 3 make a second file
     two_nodes    the launcher takes one host for two nodes: see tests/multinode/two-names.sh */
// run: -n 4 --mca coll_base_attach_after 1 --mca btl self,sm -- handed_on
// run: -n 4 --mca coll_base_attach_after 1 -- split
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "mpi/outcome.h"

enum { RANKS = 4, NAME_BYTES = 64, WORDS = 1 << 17 };

static const char *scenario;

static bool is(const char *name)
{
    return strcmp(scenario, name) == 0;
}

static const char *file_named(const char *word)
{
    static char name[NAME_BYTES];
    snprintf(name, sizeof name, "shared_file-%d-%s.tmp", (int)getppid(), word);
    return name;
}

/* A link's text appears at once. */
static void announce(const char *event)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    EXPECT(symlink(pid, file_named(event)) == 0);
}

static pid_t await(const char *event)
{
    char pid[16] = "";
    while (readlink(file_named(event), pid, sizeof pid - 1) < 0)
        usleep(1000);
    EXPECT(unlink(file_named(event)) == 0);
    return (pid_t)strtol(pid, NULL, 10);
}

static int option_of(int socket, int name)
{
    int value = 0;
    getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static void stop_handing_on(void)
{
    for (int socket = 0; socket < 256; socket++)
        if (option_of(socket, SO_DOMAIN) == AF_UNIX && option_of(socket, SO_ACCEPTCONN))
            shutdown(socket, SHUT_RDWR);
}

static MPI_Session start_in_turn(void)
{
    MPI_Session session;
    if (rank > 0 && !is("two_nodes"))
        await((const char *[]){NULL, "1", "2", "3"}[rank]);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (is("two_nodes"))
        return session;
    if (rank == 0 && is("handed_on")) {
        announce("1");
        await("may-go");
        MPI_Session_finalize(&session);
        announce("going");
        _exit(0);
    }
    if (rank == 1 && is("handed_on")) {
        announce("may-go");
        for (pid_t maker = await("going"); kill(maker, 0) == 0;)
            usleep(1000);
    }
    if (rank == 1 && is("split"))
        stop_handing_on();
    if (rank < RANKS - 1)
        announce((const char *[]){"1", "2", "3"}[rank]);
    return session;
}

/* In reverse, so that the leader's file is the later one. */
static MPI_Comm comm_of_survivors(MPI_Session session)
{
    MPI_Group world, group;
    MPI_Comm comm;
    size = is("handed_on") ? RANKS - 1 : RANKS;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_incl(world, size, (int[]){3, 2, 1, 0}, &group);
    MPI_Comm_create_from_group(group, "survivors", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return comm;
}

static void use_shared_window(MPI_Comm comm)
{
    MPI_Comm near;
    MPI_Win win;
    int count, *first, sharers = is("handed_on") ? size : 2;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
    MPI_Comm_size(near, &count);
    EXPECT_EQUAL(count, sharers);
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, near, &first, &win);
    *first = rank;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, 0, &(MPI_Aint){0}, &(int){0}, &first);
    EXPECT_EQUAL(*first, is("handed_on") ? 3 : rank | 1);
    MPI_Win_free(&win);
    MPI_Comm_free(&near);
}

static void use_window(MPI_Comm comm)
{
    MPI_Win win;
    int *counter;
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm, &counter, &win);
    *counter = 0;
    MPI_Win_fence(0, win);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(&(int){1}, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(*counter, size);
    MPI_Win_free(&win);
}

static void use_shared_pointer(MPI_Comm comm)
{
    MPI_File file;
    MPI_Offset bytes;
    char name[NAME_BYTES];
    memcpy(name, file_named("data"), sizeof name);
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, comm);
    OK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                     MPI_INFO_NULL, &file));
    OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Barrier(comm);
    OK(MPI_File_get_size(file, &bytes));
    EXPECT_EQUAL(bytes, size * sizeof(int));
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    const char *told = getenv("PMI_RANK");
    EXPECT(argc == 2 && told);
    if (is_checked())
        return 77; /* the check waits until every rank has started */
    scenario = argv[1];
    rank = (int)strtol(told, NULL, 10);
    MPI_Session session = start_in_turn();
    MPI_Comm comm = comm_of_survivors(session);

    /* A segment of the other file would lie somewhere in this. */
    MPI_Comm alone;
    MPI_Win own;
    long *zeros;
    MPI_Comm_split(comm, rank, 0, &alone);
    MPI_Win_allocate(rank < 2 ? WORDS * sizeof(long) : 0, 1, MPI_INFO_NULL, alone, &zeros, &own);
    for (int round = 0, sum; round < 5; round++) {
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm);
        EXPECT_EQUAL(sum, round * size);
    }
    use_shared_pointer(comm);
    use_window(comm);
    use_shared_window(comm);
    for (int word = 0; rank < 2 && word < WORDS; word++)
        EXPECT_EQUAL(zeros[word], 0);
    MPI_Win_free(&own);
    MPI_Comm_free(&alone);
    MPI_Comm_disconnect(&comm);
    return MPI_Session_finalize(&session);
}
