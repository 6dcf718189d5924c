/* Error handlers, codes and classes, and what bad arguments lead to. */
// run: -n 2
// run: -n 2 --mca mpi_errors_defer_to_world true -- defer
#include "members.h"

static struct {
    int calls, code;
    void *object;
} seen;

#define DEFINE_HANDLER(name, handle)                                                               \
    static void name(handle *object, int *code, ...) /* NOLINT(bugprone-macro-parentheses) */      \
    {                                                                                              \
        seen.calls++;                                                                              \
        seen.code = *code;                                                                         \
        seen.object = *object;                                                                     \
    }
DEFINE_HANDLER(on_comm, MPI_Comm)
DEFINE_HANDLER(on_win, MPI_Win)
DEFINE_HANDLER(on_file, MPI_File)
DEFINE_HANDLER(on_session, MPI_Session)

static void expect_handled(void *object, int class)
{
    EXPECT_EQUAL(seen.calls, 1);
    EXPECT(seen.object == object);
    EXPECT_EQUAL(class_of(seen.code), class);
    seen.calls = 0;
}

static void expect_words(int code, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    EXPECT_EQUAL(length, strlen(text));
    if (!strstr(text, words))
        fail_test(text, 0, words);
}

static void handle_on_communicators(void)
{
    MPI_Errhandler handler, inherited;
    MPI_Comm comm, part;
    MPI_Comm_create_errhandler(on_comm, &handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_split(comm, 0, 0, &part);
    MPI_Comm_get_errhandler(part, &inherited);
    EXPECT(inherited == handler);
    MPI_Errhandler_free(&inherited);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);

    int code = MPI_Send(NULL, 0, MPI_INT, 44, 0, part);
    expect_handled(part, MPI_ERR_RANK);
    expect_words(code, "MPI_Send");
    expect_words(code, "dest is 44");
    EXPECT_EQUAL(MPI_Comm_call_errhandler(part, MPI_ERR_IO), MPI_SUCCESS);
    expect_handled(part, MPI_ERR_IO);

    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, part, &request);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, part);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_handled(part, MPI_ERR_TRUNCATE);

    MPI_Comm stale = part;
    MPI_Comm_free(&part);
    MPI_Barrier(stale);
    expect_handled(MPI_COMM_SELF, MPI_ERR_COMM);
    MPI_Type_size(MPI_DATATYPE_NULL, &code);
    expect_handled(MPI_COMM_SELF, MPI_ERR_TYPE);
}

static void handle_on_the_rest(void)
{
    MPI_Errhandler handlers[6];
    MPI_Win win;
    MPI_Win_create_errhandler(on_win, &handlers[0]);
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &win);
    MPI_Win_set_errhandler(win, handlers[0]);
    MPI_Win_get_errhandler(win, &handlers[1]);
    MPI_Win_unlock(0, win);
    expect_handled(win, MPI_ERR_RMA_SYNC);
    MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
    expect_handled(win, MPI_ERR_OTHER);
    MPI_Win_free(&win);

    MPI_File file;
    MPI_File_create_errhandler(on_file, &handlers[2]);
    MPI_File_set_errhandler(MPI_FILE_NULL, handlers[2]);
    MPI_File_open(MPI_COMM_SELF, "no/such/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    expect_handled(MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE);
    MPI_File_open(MPI_COMM_SELF, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_get_errhandler(file, &handlers[3]);
    MPI_File_call_errhandler(file, MPI_ERR_IO);
    expect_handled(file, MPI_ERR_IO);
    MPI_File_close(&file);

    MPI_Session session;
    MPI_Group group;
    MPI_Session_create_errhandler(on_session, &handlers[4]);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ABORT, &session);
    MPI_Session_set_errhandler(session, handlers[4]);
    MPI_Session_get_errhandler(session, &handlers[5]);
    MPI_Group_from_session_pset(session, "mpi://NOBODY", &group);
    expect_handled(session, MPI_ERR_ARG);
    MPI_Session_call_errhandler(session, MPI_ERR_SESSION);
    expect_handled(session, MPI_ERR_SESSION);
    MPI_Session_finalize(&session);

    EXPECT(MPI_Comm_set_errhandler(MPI_COMM_SELF, handlers[0]) != MPI_SUCCESS);
    for (int each = 0; each < LENGTH(handlers); each += 2) {
        EXPECT(handlers[each] == handlers[each + 1]);
        MPI_Errhandler_free(&handlers[each]);
        MPI_Errhandler_free(&handlers[each + 1]);
    }
}

static void add_codes(void)
{
    int class, code, found, *last;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "100% ours");
    EXPECT(class > MPI_ERR_LASTCODE && class_of(code) == class);
    expect_words(code, "100% ours");
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &found);
    EXPECT(found && *last >= class);
    EXPECT(MPI_Remove_error_class(class) != MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Error_class(code, &class), MPI_ERR_ARG);
}

static void refuse_arguments(void)
{
    MPI_Comm world = MPI_COMM_WORLD, made;
    MPI_Datatype uncommitted;
    MPI_Request request;
    int data[2] = {0};
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    EXPECT_ERROR(MPI_Send(data, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    expect_words(MPI_Send(NULL, 3, MPI_INT, 0, 0, world), "must hold 3 of MPI_INT");
    EXPECT_ERROR(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG);
    EXPECT_ERROR(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Send(data, 1, uncommitted, 0, 0, world), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Send(data, 1, (MPI_Datatype)world, 0, 0, world), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL, &request), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Bcast(data, 1, MPI_INT, size, world), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Allreduce(data, data + 1, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Comm_rank(world, NULL), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Comm_split(world, -7, 0, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Comm_split_type(world, -7, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Comm_free(&world), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    MPI_Type_free(&uncommitted);
}

/* A rank's own block is where a program would put its data for MPI_IN_PLACE. */
static void refuse_overlaps(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype type = MPI_INT, types[] = {type, type};
    int all[4] = {rank, rank}, *own = &all[rank], ones[] = {1, 1}, at[] = {0, 1}, bytes[] = {0, 4};
    EXPECT_ERROR(MPI_Allgather(own, 1, type, all, 1, type, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allgatherv(own, 1, type, all, ones, at, type, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Gather(own, 1, type, all, 1, type, rank, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Gatherv(own, 1, type, all, ones, at, type, rank, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Scatter(all, 1, type, own, 1, type, rank, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Scatterv(all, ones, at, type, own, 1, type, rank, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Alltoallv(all, ones, at, type, all, ones, at, type, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Alltoallw(all, ones, bytes, types, all, ones, bytes, types, world),
                 MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Reduce_scatter(all, all, ones, type, MPI_SUM, world), MPI_ERR_BUFFER);
    MPI_Alltoallv(all, ones, at, type, all, ones, (int[]){2, 3}, type, world);
    EXPECT(all[2] == 0 && all[3] == 1);
}

static void defer_to_world(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_comm, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Type_size(MPI_DATATYPE_NULL, &(int){0});
    expect_handled(MPI_COMM_WORLD, MPI_ERR_TYPE);
    MPI_Comm_rank(MPI_COMM_SELF, NULL);
    expect_handled(MPI_COMM_WORLD, MPI_ERR_ARG);
}

int main(int argc, char **argv)
{
    (void)argv;
    start_test(MPI_THREAD_SINGLE);
    if (argc > 1)
        defer_to_world();
    handle_on_communicators();
    handle_on_the_rest();
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    add_codes();
    refuse_arguments();
    refuse_overlaps();
    return MPI_Finalize();
}
