/* Sessions: one after another, several at once, and beside the world model. */
// run: -n 3 --mca mpi_initial_errhandler mpi_errors_return
#include "members.h"

static const char KINDS[] = "mpi_memory_alloc_kinds";

static MPI_Session start(const char *key, const char *value)
{
    MPI_Session session;
    MPI_Info info = info_with(key, value);
    EXPECT_EQUAL(MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session), MPI_SUCCESS);
    MPI_Info_free(&info);
    return session;
}

static MPI_Comm comm_of(MPI_Session session, const char *pset)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, pset, &group);
    MPI_Comm_create_from_group(group, "org.weft.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void visit_every_pset(MPI_Session session)
{
    int count;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    EXPECT(count >= 2);
    for (int each = 0; each < count; each++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = 0;
        MPI_Info info;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, each, &length, NULL);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, each, &length, name);
        EXPECT_EQUAL(length, strlen(name) + 1);
        bool alone = strcmp(name, "mpi://SELF") == 0;
        MPI_Session_get_pset_info(session, name, &info);
        expect_hint(info, "mpi_size", alone ? "1" : "3");

        MPI_Comm all = comm_of(session, "mpi://WORLD"), parts[2] = {comm_of(session, name)};
        info = info_with("mpi_pset_name", name);
        MPI_Comm_split_type(all, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &parts[1]);
        for (int part = 0; part < LENGTH(parts); part++) {
            expect_strided(parts[part], alone ? rank : 0, alone ? size : 1);
            MPI_Comm_disconnect(&parts[part]);
        }
        MPI_Info_free(&info);
        MPI_Comm_free(&all);
    }
}

/* The kinds of memory that a session asked for show which session an object derives from. */
static void derive(MPI_Session session, const char *kinds)
{
    MPI_Comm all = comm_of(session, "mpi://WORLD"), part, alone;
    MPI_Info info;
    MPI_Win win;
    MPI_File file;
    MPI_Comm_split(all, rank, 0, &part);
    MPI_Group group = strided_group(part, 0, 0, 1);
    MPI_Comm_create_from_group(group, "", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &alone);
    MPI_Comm_get_info(alone, &info);
    expect_hint(info, KINDS, kinds);
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, part, &win);
    MPI_Win_get_info(win, &info);
    expect_hint(info, KINDS, kinds);
    MPI_File_open(part, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_get_info(file, &info);
    expect_hint(info, KINDS, kinds);
    MPI_File_close(&file);
    MPI_Win_free(&win);
    MPI_Group_free(&group);
    MPI_Comm_free(&alone);
    MPI_Comm_free(&part);
    MPI_Comm_free(&all);
}

static void expect_phase(int wanted_initialized, int wanted_finalized)
{
    int initialized, finalized;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    EXPECT(initialized == wanted_initialized && finalized == wanted_finalized);
}

int main(void)
{
    MPI_Datatype type;
    MPI_Info info;
    EXPECT_ERROR(MPI_Type_contiguous(2, MPI_INT, &type), MPI_ERR_OTHER);
    MPI_Session first = start("thread_level", "MPI_THREAD_SERIALIZED");
    MPI_Comm all = comm_of(first, "mpi://WORLD");
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    MPI_Comm_free(&all);
    expect_phase(0, 0);
    EXPECT_ERROR(MPI_Barrier(MPI_COMM_WORLD), MPI_ERR_COMM);
    MPI_Session_get_info(first, &info);
    expect_hint(info, "thread_level", "MPI_THREAD_SERIALIZED");
    visit_every_pset(first);
    MPI_Session_finalize(&first);
    EXPECT_ERROR(MPI_Type_contiguous(2, MPI_INT, &type), MPI_ERR_OTHER);

    first = start(KINDS, "mpi:alloc_mem,cuda");
    MPI_Session second = start(KINDS, "system");
    start_test(MPI_THREAD_SINGLE);
    derive(first, "mpi,system,mpi:alloc_mem");
    derive(second, "mpi,system");
    MPI_Session_finalize(&first);
    MPI_Finalize();
    expect_phase(1, 1);
    visit_every_pset(second);
    return MPI_Session_finalize(&second);
}
