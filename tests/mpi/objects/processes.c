/* Spawning, ports, joining and names. The program spawns itself, with its role as an argument. */
// run: -n 1
// run: -n 3
// run: -n 2 --mca port_timeout 0 -- impatient
#include "members.h"

#include <arpa/inet.h>
#include <unistd.h>

static char *program;

/* Every process of both sides talks to every other, with short and long messages. */
static void expect_connected(MPI_Comm inter, int remote_size, int high)
{
    enum { WORDS = 50000 };
    static int words[WORDS];
    int found, merged_rank, merged_size, ranks[MOST_RANKS], ours[MOST_RANKS];
    MPI_Comm merged;
    MPI_Comm_remote_size(inter, &found);
    EXPECT_EQUAL(found, remote_size);
    MPI_Intercomm_merge(inter, high, &merged);
    MPI_Comm_rank(merged, &merged_rank);
    MPI_Comm_size(merged, &merged_size);
    for (int each = 0; each < merged_size; each++)
        ours[each] = merged_rank;
    MPI_Alltoall(ours, 1, MPI_INT, ranks, 1, MPI_INT, merged);
    for (int each = 0; each < merged_size; each++)
        EXPECT_EQUAL(ranks[each], each);
    words[WORDS - 1] = 1;
    MPI_Allreduce(MPI_IN_PLACE, words, WORDS, MPI_INT, MPI_SUM, merged);
    EXPECT_EQUAL(words[WORDS - 1], merged_size);
    MPI_Comm_disconnect(&merged);
}

static MPI_Comm spawn(char *role, int count)
{
    char parents[] = {(char)('0' + size), '\0'};
    int codes[] = {-1, -1, -1};
    MPI_Comm children;
    MPI_Comm_spawn(rank == size - 1 ? program : NULL, (char *[]){role, parents, NULL}, count,
                   MPI_INFO_NULL, size - 1, MPI_COMM_WORLD, &children, codes);
    EXPECT(codes[count - 1] == MPI_SUCCESS && codes[count] == -1);
    expect_connected(children, count, 0);
    return children;
}

static void spawn_several(void)
{
    char parents[] = {(char)('0' + size), '\0'}, *path = realpath(program, NULL);
    char **arguments[] = {(char *[]){"plain", parents, NULL},
                          (char *[]){"placed", parents, "a 'b' $c", "", NULL}};
    MPI_Info infos[] = {MPI_INFO_NULL, info_with("wdir", "/")};
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, (char *[]){program, path}, arguments, (int[]){1, 2}, infos, 0,
                            MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    expect_connected(children, 3, 0);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[1]);
    free(path);
}

static void expect_placed(int argc, char **argv)
{
    char folder[8];
    int *application, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
    EXPECT(found && *application == 1 && rank > 0);
    EXPECT(argc == 5 && strcmp(argv[3], "a 'b' $c") == 0 && !*argv[4]);
    EXPECT(getcwd(folder, sizeof folder) && strcmp(folder, "/") == 0);
}

static int call_loopback(uint16_t number)
{
    struct sockaddr_in address = {AF_INET, htons(number), {htonl(INADDR_LOOPBACK)}, {0}};
    int line = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(line >= 0);
    EXPECT_EQUAL(connect(line, (struct sockaddr *)&address, sizeof address), 0);
    return line;
}

/* Before the right secret come a caller who says nothing, and one with a wrong secret. */
static void be_client(MPI_Comm parents, int parent_count)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm servers;
    MPI_Barrier(parents);
    MPI_Lookup_name("a service", MPI_INFO_NULL, port);
    int silent = call_loopback((uint16_t)strtol(strrchr(port, ':') + 1, NULL, 10));
    char *last = strchr(port, '\0') - 1, right = *last;
    *last = right == '0' ? '1' : '0';
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &servers), MPI_ERR_PORT);
    *last = right;
    EXPECT_EQUAL(MPI_Comm_connect(port, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &servers), MPI_SUCCESS);
    expect_connected(servers, parent_count, 1);
    MPI_Comm_disconnect(&servers);
    close(silent);
}

static void serve(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm children = spawn("client", 2), clients;
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("a service", MPI_INFO_NULL, port);
    }
    MPI_Barrier(children);
    MPI_Comm_accept(rank == 0 ? port : NULL, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &clients);
    expect_connected(clients, 2, 0);
    MPI_Comm_disconnect(&clients);
    MPI_Comm_disconnect(&children);
    if (rank == 0) {
        MPI_Unpublish_name("a service", MPI_INFO_NULL, port);
        MPI_Close_port(port);
    }
}

/* The socket is left as it was found. */
static void join_over(int line, int high)
{
    MPI_Comm joined;
    char mark = (char)high;
    MPI_Comm_join(line, &joined);
    EXPECT(write(line, &mark, 1) == 1 && read(line, &mark, 1) == 1 && mark == !high);
    close(line);
    expect_connected(joined, 1, high);
    MPI_Comm_disconnect(&joined);
}

static void await_joiner(void)
{
    MPI_Comm child = spawn("joiner", 1);
    if (rank == 0) {
        struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
        int listener = socket(AF_INET, SOCK_STREAM, 0);
        EXPECT(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
        EXPECT_EQUAL(listen(listener, 1), 0);
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
        MPI_Ssend(&(uint16_t){ntohs(address.sin_port)}, 1, MPI_UINT16_T, 0, 0, child);
        join_over(accept(listener, NULL, NULL), 0);
        close(listener);
    }
    MPI_Comm_disconnect(&child);
}

static void fail_politely(bool needs_hint)
{
    char port[MPI_MAX_PORT_NAME];
    int codes[2] = {0};
    MPI_Comm world = MPI_COMM_WORLD, made;
    MPI_Info hurry = info_with("timeout", "0");
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Comm_spawn("./no such program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, world,
                                &made, codes),
                 MPI_ERR_SPAWN);
    EXPECT_ERROR(codes[1], MPI_ERR_SPAWN);
    EXPECT_ERROR(MPI_Lookup_name("nothing", MPI_INFO_NULL, port), MPI_ERR_NAME);
    EXPECT_ERROR(MPI_Unpublish_name("nothing", MPI_INFO_NULL, "port"), MPI_ERR_SERVICE);
    EXPECT_ERROR(MPI_Comm_connect("nonsense", MPI_INFO_NULL, 0, world, &made), MPI_ERR_PORT);
    MPI_Open_port(MPI_INFO_NULL, port);
    EXPECT_ERROR(MPI_Comm_connect(port, needs_hint ? hurry : MPI_INFO_NULL, 0, world, &made),
                 MPI_ERR_PORT);
    EXPECT_ERROR(MPI_Comm_accept(port, hurry, 0, world, &made), MPI_ERR_PORT);
    MPI_Close_port(port);
    EXPECT_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
    EXPECT_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 0, world, &made), MPI_ERR_PORT);
    EXPECT_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, world, &made), MPI_ERR_PORT);
    MPI_Info_free(&hurry);
}

static void be_child(MPI_Comm parents, int argc, char **argv)
{
    MPI_Comm again;
    MPI_Comm_get_parent(&again);
    EXPECT(again == parents && argc >= 3);
    int parent_count = *argv[2] - '0';
    expect_connected(parents, parent_count, 1);
    int *universe, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    EXPECT(found && *universe > size); /* it has room for the parents too */
    if (strcmp(argv[1], "placed") == 0) {
        expect_placed(argc, argv);
    } else if (strcmp(argv[1], "client") == 0) {
        be_client(parents, parent_count);
    } else if (strcmp(argv[1], "joiner") == 0) {
        uint16_t number;
        MPI_Recv(&number, 1, MPI_UINT16_T, 0, 0, parents, MPI_STATUS_IGNORE);
        join_over(call_loopback(number), 1);
    } else if (strcmp(argv[1], "parent") == 0) {
        MPI_Comm grandchildren = spawn("plain", 1);
        MPI_Comm_disconnect(&grandchildren);
    }
    MPI_Comm_disconnect(&parents);
    MPI_Comm_get_parent(&again);
    EXPECT(again == MPI_COMM_NULL);
}

int main(int argc, char **argv)
{
    MPI_Comm parents;
    start_test(MPI_THREAD_SINGLE);
    program = argv[0];
    MPI_Comm_get_parent(&parents);
    EXPECT_EQUAL(parents != MPI_COMM_NULL, argc > 2);
    if (parents != MPI_COMM_NULL) {
        be_child(parents, argc, argv);
    } else if (argc > 1) {
        fail_politely(false);
        MPI_Comm children = spawn("plain", 1);
        MPI_Comm_disconnect(&children);
    } else {
        MPI_Comm children = spawn("parent", 2);
        MPI_Comm_disconnect(&children);
        spawn_several();
        serve();
        await_joiner();
        fail_politely(true);
    }
    return MPI_Finalize();
}
