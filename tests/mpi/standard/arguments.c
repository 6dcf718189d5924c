/* Every function refuses a null or freed handle in each place that takes one by value, and a call
   while MPI is not active. These calls bypass the profiling library, as they test no function's
   work. */
// run: -n 1 --mca mpi_initial_errhandler mpi_errors_return
#include "mpi/outcome.h"

#include <fnmatch.h>

#define EACH_KIND(DO)                                                                              \
    DO(Comm, COMM, COMM)                                                                           \
    DO(Datatype, DATATYPE, TYPE)                                                                   \
    DO(Errhandler, ERRHANDLER, ERRHANDLER)                                                         \
    DO(File, FILE, FILE)                                                                           \
    DO(Group, GROUP, GROUP)                                                                        \
    DO(Info, INFO, INFO)                                                                           \
    DO(Op, OP, OP)                                                                                 \
    DO(Request, REQUEST, REQUEST)                                                                  \
    DO(Session, SESSION, SESSION)                                                                  \
    DO(Win, WIN, WIN)

#define KIND(name, null, class) name,
enum { EACH_KIND(KIND) NO_HANDLE };
#define KIND_OF(name, null, class) MPI_##name : name,
#define NULL_HANDLE(name, null, class) MPI_##null##_NULL,
static void *const null_handles[NO_HANDLE + 1] = {EACH_KIND(NULL_HANDLE)};
#define CLASS(name, null, class) MPI_ERR_##class,
static const int classes[] = {EACH_KIND(CLASS)};

typedef struct parameter {
    const char *name;
    int kind;
} parameter;

typedef struct function {
    const char *name;
    int (*call)(void);
    const parameter *parameters; /* those passed by value, up to one with no name */
} function;

/* The parameter named `victim` gets its handle from `spoilt`, and the others from `good`. */
static void *good[NO_HANDLE + 1], *const *spoilt;
static const char *victim = "";
static union {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    void *aligned;
} memory;

static intptr_t sample(const char *name, int kind)
{
    /* MPI_DATATYPE_NULL is accepted with a count of 0. */
    if (kind == NO_HANDLE && spoilt == null_handles && strstr(victim, "type") &&
        strstr(name, "count"))
        return 1;
    return (intptr_t)(strcmp(name, victim) == 0 ? spoilt : good)[kind];
}

#define KIND_OF_TYPE(type) _Generic((type)0, EACH_KIND(KIND_OF) default : NO_HANDLE)
#define POINTER (void *)&memory
#define VALUE(type, name) (type) sample(#name, KIND_OF_TYPE(type))
#define FUNCTION(type, name, parameters, arguments, samples)                                       \
    static int call_##name(void)                                                                   \
    {                                                                                              \
        return (int)(intptr_t)P##name samples;                                                     \
    }
#include <every_function.h>

#undef POINTER
#undef VALUE
#undef FUNCTION
#define POINTER                                                                                    \
    {                                                                                              \
        "", NO_HANDLE                                                                              \
    }
#define VALUE(type, name)                                                                          \
    {                                                                                              \
#name, KIND_OF_TYPE(type)                                                                  \
    }
#define THEN_THE_END(...)                                                                          \
    __VA_ARGS__ __VA_OPT__(, )                                                                     \
    {                                                                                              \
        NULL, NO_HANDLE                                                                            \
    }
#define FUNCTION(type, name, parameters, arguments, samples)                                       \
    {#name, call_##name, (const parameter[]){THEN_THE_END samples}},
static const function functions[] = {
#include <every_function.h> // NOLINT(readability-duplicate-include)
};

static bool matches(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name + strlen("MPI_"), 0) == 0)
            return true;
    return false;
}
#define IS_AMONG(name, ...) matches(name, (const char *const[]){__VA_ARGS__, NULL})

static bool returns_no_error(const char *name)
{
    return IS_AMONG(name, "Abort", "Aint_*", "*_fromint", "*_toint", "Pcontrol", "Wtick", "Wtime");
}

static bool is_always_available(const char *name)
{
    return IS_AMONG(name, "Abi_*", "Add_error_*", "Errhandler_free", "Error_*", "Finalized",
                    "Get_address", "Get_*version", "Info_*", "Init*", "Remove_error_*",
                    "Session_*_errhandler", "Session_init", "Status_?et_error", "Status_?et_source",
                    "Status_?et_tag", "T_*");
}

static bool takes_null(const char *name, int kind)
{
    if (kind == Info)
        return !IS_AMONG(name, "Info_*", "Abi_*");
    return (kind != Errhandler && IS_AMONG(name, "File_call_errhandler", "File_?et_errhandler")) ||
           IS_AMONG(name, "*_get_name", "Request_get_status", "Session_call_errhandler");
}

static int failures;

static void expect_refusal(const function *which, int class, const char *words)
{
    int code = which->call();
    bool is_tool = IS_AMONG(which->name, "T_*");
    if (is_tool ? code == MPI_SUCCESS
                : !failed_with(code, class, which->name) || !failed_with(code, class, words)) {
        fprintf(stderr, "%s should give class %d for: %s\n", which->name, class, words);
        failures++;
    }
}

static void call_while_inactive(void)
{
    victim = "";
    for (const function *each = functions; each < functions + LENGTH(functions); each++)
        if (!returns_no_error(each->name) && !is_always_available(each->name))
            expect_refusal(each, MPI_ERR_OTHER, "MPI is not active");
}

static int spoil_each_handle(void *const *handles, const char *complaint)
{
    int count = 0;
    spoilt = handles;
    for (const function *each = functions; each < functions + LENGTH(functions); each++)
        for (const parameter *place = each->parameters; place->name; place++) {
            if (place->kind == NO_HANDLE || returns_no_error(each->name) ||
                (handles == null_handles && takes_null(each->name, place->kind)))
                continue;
            char words[80];
            victim = place->name;
            snprintf(words, sizeof words, "%s is %s", victim, complaint);
            memset(&memory, 0, sizeof memory);
            expect_refusal(each, classes[place->kind], words);
            count++;
        }
    return count;
}

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
}

static void keep_operand(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

typedef struct objects {
#define MEMBER(name, null, class) MPI_##name name;
    EACH_KIND(MEMBER)
} objects;

static objects make_objects(void **handles, const char *path)
{
    objects made;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){0}, 0, &made.Comm);
    MPI_Type_dup(MPI_INT, &made.Datatype);
    MPI_Comm_create_errhandler(ignore_error, &made.Errhandler);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(made.Comm, path, mode, MPI_INFO_NULL, &made.File));
    MPI_Group whole;
    MPI_Comm_group(made.Comm, &whole);
    MPI_Group_incl(whole, 1, &rank, &made.Group);
    MPI_Group_free(&whole);
    MPI_Info_create(&made.Info);
    MPI_Op_create(keep_operand, 1, &made.Op);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, made.Comm, &made.Request);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &made.Session);
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, made.Comm, &made.Win);
    MPI_Win_set_errhandler(made.Win, MPI_ERRORS_RETURN);
#define STORE(name, null, class) handles[name] = made.name;
    EACH_KIND(STORE)
    return made;
}

static void free_objects(objects made)
{
    MPI_Win_free(&made.Win);
    MPI_Session_finalize(&made.Session);
    MPI_Request_free(&made.Request);
    MPI_Op_free(&made.Op);
    MPI_Info_free(&made.Info);
    MPI_Group_free(&made.Group);
    MPI_File_close(&made.File);
    MPI_Errhandler_free(&made.Errhandler);
    MPI_Type_free(&made.Datatype);
    MPI_Comm_free(&made.Comm);
}

int main(void)
{
    void *freed[NO_HANDLE + 1] = {0};
    call_while_inactive();
    start_test(MPI_THREAD_SINGLE);
    objects live = make_objects(good, "live-file");
    free_objects(make_objects(freed, "freed-file"));
    EXPECT(spoil_each_handle(freed, "0x") > LENGTH(functions));
    EXPECT(spoil_each_handle(null_handles, "MPI_") > LENGTH(functions));
    free_objects(live);
    MPI_Finalize();
    call_while_inactive();
    return failures != 0;
}
