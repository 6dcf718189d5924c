/* Every number and sentinel that an ABI may have otherwise than the core, there and back. It uses
   only MPI-3.1, so that it compiles with any other MPI's own header too. */
// run: -n 2 --mca port_address 127.0.0.1
#include "harness/expect.h"

static void ranks_and_tags(void)
{
    MPI_Status status, both[2];
    int got = 0, count, index;
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 7, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, &status);
    EXPECT(got == 1 - rank && status.MPI_SOURCE == got && status.MPI_TAG == 7);
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Irecv(&got, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, both);
    EXPECT(both[0].MPI_SOURCE == MPI_ANY_SOURCE && both[0].MPI_TAG == MPI_ANY_TAG);
    EXPECT(both[1].MPI_SOURCE == MPI_PROC_NULL && requests[1] == MPI_REQUEST_NULL);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(index, MPI_UNDEFINED);
    for (int bad = -1; bad >= -5; bad--) {
        if (bad != MPI_PROC_NULL && bad != MPI_ANY_SOURCE)
            EXPECT_ERROR(MPI_Iprobe(bad, 0, MPI_COMM_WORLD, &got, &status), MPI_ERR_RANK);
        if (bad != MPI_ANY_TAG)
            EXPECT_ERROR(MPI_Iprobe(0, bad, MPI_COMM_WORLD, &got, &status), MPI_ERR_TAG);
    }

    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    EXPECT(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&got, 1, MPI_INT, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EXPECT(message == MPI_MESSAGE_NULL && count == 0);

    MPI_Group world, self;
    int theirs[3];
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Comm_group(MPI_COMM_SELF, &self);
    MPI_Group_translate_ranks(world, 3, (int[]){rank, MPI_PROC_NULL, 1 - rank}, self, theirs);
    EXPECT(theirs[0] == 0 && theirs[1] == MPI_PROC_NULL && theirs[2] == MPI_UNDEFINED);
}

static void statuses(void)
{
    MPI_Status status = {.MPI_ERROR = 1002};
    MPI_Count count;
    int cancelled;
    MPI_Status_set_elements_x(&status, MPI_BYTE, (5LL << 32) + 0x80000001);
    MPI_Status_set_cancelled(&status, 1);
    MPI_Get_elements_x(&status, MPI_BYTE, &count);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(count == (5LL << 32) + 0x80000001 && cancelled && status.MPI_ERROR == 1002);

    MPI_Request request;
    MPI_Irecv(&cancelled, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(&count, 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    EXPECT_ERROR(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    EXPECT_ERROR(status.MPI_ERROR, MPI_ERR_TRUNCATE);
}

static void communicators(void)
{
    MPI_Comm node, line, inter, graph;
    int result, below, above, neighbours[2] = {-1, -1}, value = rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_compare(node, MPI_COMM_WORLD, &result);
    EXPECT(result == MPI_CONGRUENT && MPI_Comm_f2c(MPI_Comm_c2f(node)) == node);
    EXPECT(MPI_Type_f2c(MPI_Type_c2f(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
    EXPECT(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
    MPI_Cart_create(node, 1, &size, (int[]){0}, 0, &line);
    MPI_Topo_test(line, &result);
    MPI_Cart_shift(line, 0, 1, &below, &above);
    EXPECT(result == MPI_CART && (rank ? above : below) == MPI_PROC_NULL);
    MPI_Comm freed = line;
    MPI_Comm_free(&line);
    EXPECT(line == MPI_COMM_NULL);
    EXPECT_ERROR(MPI_Barrier(freed), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);

    MPI_Dist_graph_create_adjacent(node, 1, &rank, MPI_UNWEIGHTED, 1, &rank, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &below, &above, &result);
    MPI_Dist_graph_neighbors(graph, 2, neighbours, MPI_UNWEIGHTED, 1, &above, MPI_UNWEIGHTED);
    EXPECT(!result && neighbours[0] == rank && neighbours[1] == -1);

    MPI_Intercomm_create(MPI_COMM_SELF, 0, node, 1 - rank, 0, &inter);
    MPI_Bcast(&value, 1, MPI_INT, rank ? MPI_ROOT : 0, inter);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, node);
    EXPECT_EQUAL(value, 2);
}

static void datatypes(void)
{
    MPI_Datatype type, old;
    int integers[12], count, ignored, combiner;
    /* 19 is the standard ABI's default. */
    const int distributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
    const int arguments[] = {19, MPI_DISTRIBUTE_DFLT_DARG};
    MPI_Type_create_darray(2, 0, 2, (int[]){20, 1}, distributions, arguments, (int[]){2, 1},
                           MPI_ORDER_FORTRAN, MPI_CHAR, &type);
    MPI_Type_size(type, &count);
    EXPECT_EQUAL(count, MPI_DISTRIBUTE_DFLT_DARG == 19 ? 10 : 19);
    MPI_Type_get_envelope(type, &count, &ignored, &ignored, &combiner);
    MPI_Type_get_contents(type, count, 0, 1, integers, NULL, &old);
    EXPECT(combiner == MPI_COMBINER_DARRAY && old == MPI_CHAR && integers[11] == MPI_ORDER_FORTRAN);
    EXPECT(!memcmp(&integers[5], distributions, 8) && !memcmp(&integers[7], arguments, 8));
    MPI_Type_create_subarray(1, &size, &size, (int[]){0}, MPI_ORDER_C, MPI_LONG_INT, &type);
    MPI_Type_get_contents(type, 5, 0, 1, integers, NULL, &old);
    EXPECT(old == MPI_LONG_INT && integers[4] == MPI_ORDER_C);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    EXPECT(type == MPI_REAL8);
}

static int attribute_of(MPI_Comm comm, int keyval)
{
    int *value, found;
    MPI_Comm_get_attr(comm, keyval, &value, &found);
    EXPECT(found);
    return *value;
}

static int refuse_copy(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *keep)
{
    (void)keyval, (void)value, (void)copy, (void)keep;
    EXPECT(comm == MPI_COMM_SELF);
    return *(int *)state;
}

static void attributes_and_errors(void)
{
    int class, code, kept, dropped, refusing, found;
    void *value;
    MPI_Comm copy;
    EXPECT_EQUAL(attribute_of(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    EXPECT(attribute_of(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    EXPECT(class > MPI_ERR_LASTCODE && class_of(code) == class);
    EXPECT_EQUAL(attribute_of(MPI_COMM_WORLD, MPI_LASTUSEDCODE), class);

    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &kept, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
    MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &refusing, &code);
    MPI_Comm_set_attr(MPI_COMM_SELF, kept, &size);
    MPI_Comm_set_attr(MPI_COMM_SELF, dropped, &size);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, dropped, &value, &found);
    EXPECT(!found && attribute_of(copy, kept) == size);
    MPI_Comm_set_attr(MPI_COMM_SELF, refusing, NULL);
    EXPECT_EQUAL(MPI_Comm_dup(MPI_COMM_SELF, &copy), code);
    code = MPI_ERR_OTHER;
    EXPECT_ERROR(MPI_Comm_dup(MPI_COMM_SELF, &copy), MPI_ERR_OTHER);
    MPI_Comm_free_keyval(&kept);
    EXPECT_EQUAL(kept, MPI_KEYVAL_INVALID);

    int codes[] = {-1, -1, -1};
    MPI_Comm_spawn("/no/such/program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &copy,
                   codes);
    EXPECT(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN && codes[2] == -1);
}

static void windows(void)
{
    int *memory, *flavor, *model, found;
    MPI_Win win;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found);
    EXPECT(*flavor == MPI_WIN_FLAVOR_ALLOCATE && *model == MPI_WIN_UNIFIED);
    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, win);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Put(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, MPI_MODE_NOCHECK, win);
    EXPECT_EQUAL(*memory, 1 - rank);
    MPI_Win_unlock(rank, win);
    MPI_Win_free(&win);
    EXPECT(win == MPI_WIN_NULL);
}

static void files(void)
{
    int wanted = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, mode;
    MPI_Offset position;
    MPI_File file;
    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                 MPI_ERR_NO_SUCH_FILE);
    MPI_File_open(MPI_COMM_WORLD, "numbers.data", wanted, MPI_INFO_NULL, &file);
    MPI_File_get_amode(file, &mode);
    MPI_File_set_size(file, 10);
    MPI_File_seek(file, -3, MPI_SEEK_END);
    MPI_File_seek(file, -2, MPI_SEEK_CUR);
    MPI_File_get_position(file, &position);
    EXPECT(mode == wanted && position == 5);
    MPI_File_close(&file);
    MPI_File_open(MPI_COMM_WORLD, "numbers.data", wanted | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL,
                  &file);
    EXPECT_ERROR(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                                   MPI_INFO_NULL),
                 MPI_SUCCESS);
    MPI_File_close(&file);
    EXPECT(file == MPI_FILE_NULL);
}

static void tools(void)
{
    int level, bind;
    MPI_T_pvar_session session;
    EXPECT_EQUAL(MPI_T_pvar_get_num(&level), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &level);
    MPI_T_cvar_get_info(0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &bind, NULL);
    EXPECT(level == MPI_THREAD_MULTIPLE && bind == MPI_T_BIND_NO_OBJECT);
    MPI_T_pvar_session_create(&session);
    EXPECT_EQUAL(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    MPI_T_finalize();
}

int main(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    EXPECT(strncmp(version, "Weft", 4) == 0);
    start_test(MPI_THREAD_SERIALIZED);
    EXPECT_EQUAL(size, 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    ranks_and_tags();
    statuses();
    communicators();
    datatypes();
    attributes_and_errors();
    windows();
    files();
    tools();
    return MPI_Finalize();
}
