/* Versions, the ABI's facts, handles as integers, the fields of a status, and MPI_Abort. */
#include "mpi/objects/members.h"
#include "mpi/outcome.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void abort_a_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        MPI_Init(NULL, NULL);
        MPI_Abort(MPI_COMM_WORLD, 42);
        _Exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
    EXPECT_EQUAL(WEXITSTATUS(status), 42);
}

static void ask_for_versions(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, length;
    MPI_Get_version(&major, &minor);
    EXPECT(major == 5 && minor == 0);
    MPI_Abi_get_version(&major, &minor);
    EXPECT(major == 1 && minor == 0);
    MPI_Get_library_version(text, &length);
    EXPECT(strncmp(text, "Weft ", 5) == 0 && length == (int)strlen(text));
}

static void ask_for_the_abi(void)
{
    MPI_Info info;
    int32_t truth = -1, falsehood = -1;
    int is_set;
    MPI_Abi_get_info(&info);
    expect_hint(info, "mpi_count_size", "8");
    MPI_Abi_get_fortran_info(&info);
    EXPECT_FAILURE(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "set already");
    expect_hint(info, "mpi_integer_size", "4");
    MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsehood, &is_set);
    EXPECT(is_set && truth == 1 && falsehood == 0);
    EXPECT_FAILURE(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood), MPI_ERR_ABI,
                   "set already");
    EXPECT_FAILURE(MPI_Abi_get_fortran_booleans(3, &truth, &falsehood, &is_set), MPI_ERR_ARG,
                   "logical_size is 3");
}

static void *ask_if_main(void *flag)
{
    MPI_Is_thread_main(flag);
    return NULL;
}

static void ask_for_the_process(void)
{
    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    int length, level, is_main;
    pthread_t other;
    MPI_Get_processor_name(name, &length);
    EXPECT(gethostname(host, sizeof host) == 0 && strcmp(name, host) == 0);
    EXPECT_EQUAL(length, strlen(name));
    MPI_Query_thread(&level);
    EXPECT_EQUAL(level, MPI_THREAD_SERIALIZED);
    ask_if_main(&is_main);
    EXPECT(is_main);
    EXPECT(!pthread_create(&other, NULL, ask_if_main, &is_main) && !pthread_join(other, NULL));
    EXPECT(!is_main);
    double before = MPI_Wtime();
    usleep(2000);
    EXPECT(MPI_Wtick() > 0 && MPI_Wtime() - before >= 0.002 - MPI_Wtick());
}

static void add_addresses(void)
{
    double array[4];
    MPI_Aint first, last;
    MPI_Get_address(&array[0], &first);
    MPI_Get_address(&array[3], &last);
    EXPECT_EQUAL(MPI_Aint_diff(first, last), -24);
    EXPECT_EQUAL(MPI_Aint_add(first, 24), last);
}

#define EXPECT_ROUND_TRIP(kind, made, predefined)                                                  \
    do {                                                                                           \
        MPI_Fint number = MPI_##kind##_c2f(made);                                                  \
        EXPECT(number >= 4096 && MPI_##kind##_fromint(number) == (made));                          \
        EXPECT_EQUAL(MPI_##kind##_toint(predefined), (intptr_t)(predefined));                      \
        EXPECT(MPI_##kind##_f2c((MPI_Fint)(intptr_t)(predefined)) == (predefined));                \
    } while (0)

static void never_handle(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    EXPECT(false);
}

static void never_reduce(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    EXPECT(false);
}

static void convert_local_handles(void)
{
    MPI_Datatype type;
    MPI_Errhandler handler;
    MPI_Op op;
    MPI_Info info = info_with("key", "value");
    MPI_Group group = strided_group(MPI_COMM_WORLD, 0, 0, 1);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Comm_create_errhandler(never_handle, &handler);
    MPI_Op_create(never_reduce, 1, &op);
    EXPECT_ROUND_TRIP(Type, type, MPI_DOUBLE);
    EXPECT_ROUND_TRIP(Errhandler, handler, MPI_ERRORS_RETURN);
    EXPECT_ROUND_TRIP(Op, op, MPI_SUM);
    EXPECT_ROUND_TRIP(Info, info, MPI_INFO_ENV);
    EXPECT_ROUND_TRIP(Group, group, MPI_GROUP_EMPTY);
    MPI_Type_free(&type);
    MPI_Errhandler_free(&handler);
    MPI_Op_free(&op);
    MPI_Info_free(&info);
    MPI_Group_free(&group);
}

static void convert_handles_that_communicate(void)
{
    MPI_Comm comm;
    MPI_File file;
    MPI_Message message;
    MPI_Request request;
    MPI_Session session;
    MPI_Win win;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_File_open(comm, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_Issend(NULL, 0, MPI_INT, 0, 0, comm, &request);
    MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
    EXPECT_ROUND_TRIP(Comm, comm, MPI_COMM_WORLD);
    EXPECT_ROUND_TRIP(File, file, MPI_FILE_NULL);
    EXPECT_ROUND_TRIP(Message, message, MPI_MESSAGE_NO_PROC);
    EXPECT_ROUND_TRIP(Request, request, MPI_REQUEST_NULL);
    EXPECT_ROUND_TRIP(Session, session, MPI_SESSION_NULL);
    EXPECT_ROUND_TRIP(Win, win, MPI_WIN_NULL);
    EXPECT_ERROR(MPI_Barrier(MPI_Comm_fromint(123456789)), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Barrier(MPI_Comm_fromint(-1)), MPI_ERR_COMM);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&win);
    MPI_Session_finalize(&session);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
}

static void fill_a_status(void)
{
    MPI_Status status = {0}, copy;
    MPI_F08_status modern;
    MPI_Fint fields[MPI_F_STATUS_SIZE];
    MPI_Count elements;
    int source, tag, error;
    OK(MPI_Status_set_source(&status, MPI_PROC_NULL));
    OK(MPI_Status_set_tag(&status, MPI_ANY_TAG));
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_set_elements_x(&status, MPI_SHORT, 5000000000);
    MPI_Status_c2f08(&status, &modern);
    MPI_Status_f082f(&modern, fields);
    EXPECT(fields[MPI_F_SOURCE] == 3 && fields[MPI_F_TAG] == 4);
    EXPECT_EQUAL(fields[MPI_F_ERROR], MPI_ERR_IO);
    MPI_Status_f2c(fields, &copy);
    MPI_Status_get_source(&copy, &source);
    MPI_Status_get_tag(&copy, &tag);
    MPI_Status_get_error(&copy, &error);
    MPI_Get_elements_x(&copy, MPI_SHORT, &elements);
    EXPECT(source == 3 && tag == 4 && error == MPI_ERR_IO && elements == 5000000000);
}

static void name_a_type(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Datatype type;
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    EXPECT(strcmp(name, "MPI_DOUBLE_INT") == 0 && length == 14);
    MPI_Type_set_name(MPI_FLOAT, "");
    MPI_Type_get_name(MPI_FLOAT, name, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_get_name(type, name, &length);
    EXPECT(!*name && length == 0);
    MPI_Type_set_name(type, " a row  ");
    MPI_Type_get_name(type, name, &length);
    EXPECT(strcmp(name, " a row") == 0 && length == 6);
    MPI_Type_free(&type);
}

int main(void)
{
    abort_a_child();
    ask_for_versions();
    start_test(MPI_THREAD_SERIALIZED);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    ask_for_the_abi();
    ask_for_the_process();
    add_addresses();
    convert_local_handles();
    convert_handles_that_communicate();
    fill_a_status();
    name_a_type();
    MPI_Finalize();
    ask_for_versions();
    return 0;
}
