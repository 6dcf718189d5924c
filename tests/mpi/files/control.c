/* Files as a whole: names, modes, sizes, hints, views, handlers and atomic mode. */
// run: -n 1
// run: -n 3
#include <limits.h>

#include "files.h"

static bool exists(const char *path)
{
    bool found = access(path, F_OK) == 0;
    MPI_Barrier(MPI_COMM_WORLD);
    return found;
}

static void delete_file(const char *name)
{
    if (rank == 0)
        OK(MPI_File_delete(name, MPI_INFO_NULL));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_name(const char *name, const char *path)
{
    MPI_File file = open_file(name, MAKE | MPI_MODE_EXCL);
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    EXPECT(file == MPI_FILE_NULL && exists(path));
    delete_file(name);
    EXPECT(!exists(path));
}

static void test_names(void)
{
    static char deep[PATH_MAX];
    check_name(" two  words ", " two  words ");
    check_name("run:12:00.dat", "run:12:00.dat");
    check_name("ufs:plain", "plain");
    check_name("nfs:a:b", "a:b");
    check_name("100%s \xc3\xa9\n", "100%s \xc3\xa9\n");
    for (int place = 0; place < PATH_MAX - 2 - NAME_MAX; place += 2)
        memcpy(deep + place, "./", 3);
    memset(deep + strlen(deep), 'n', NAME_MAX);
    check_name(deep, strrchr(deep, '/') + 1);
}

static void test_modes(void)
{
    int mode, order;
    MPI_Group group, world;
    MPI_Offset position;
    MPI_File file = open_file("data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN);
    OK(MPI_File_get_amode(file, &mode));
    EXPECT_EQUAL(mode, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN);
    OK(MPI_File_get_group(file, &group));
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_compare(group, world, &order));
    EXPECT_EQUAL(order, MPI_IDENT);
    OK(MPI_Group_free(&group));
    OK(MPI_Group_free(&world));
    OK(MPI_File_write_at_all(file, 0, "hello", rank ? 0 : 5, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));

    /* MPI_MODE_CREATE keeps the contents, and MPI_MODE_APPEND only sets where the pointers start.
     */
    file = open_file("data", MAKE | MPI_MODE_APPEND);
    OK(MPI_File_get_position(file, &position));
    EXPECT_EQUAL(position, 5);
    OK(MPI_File_write_all(file, "!", rank ? 0 : 1, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_write_at_all(file, 0, "j", rank ? 0 : 1, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));

    char text[10] = "";
    MPI_Status status;
    file = open_file("data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
    OK(MPI_File_seek(file, -2, MPI_SEEK_END));
    OK(MPI_File_seek(file, -4, MPI_SEEK_CUR));
    OK(MPI_File_read(file, text, sizeof text, MPI_CHAR, &status));
    EXPECT(count_of(&status, MPI_CHAR) == 6 && strcmp(text, "jello!") == 0);
    OK(MPI_File_close(&file));
    EXPECT(!exists("data"));
}

/* Each call goes on where the one before it, of whichever form, has left the shared pointer. */
static void test_shared_pointer(void)
{
    MPI_File file = open_file("data", SCRATCH);
    int words[3] = {rank, rank, rank}, found[3];
    OK(MPI_File_write_ordered_begin(file, words, 3, MPI_INT));
    OK(MPI_File_write_ordered_end(file, words, MPI_STATUS_IGNORE));
    publish(file);
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    OK(MPI_File_read_ordered(file, &found[0], 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(found[0], rank / 3);
    for (int turn = 0; turn < size; turn++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (turn != rank)
            continue;
        MPI_Request request;
        OK(MPI_File_iread_shared(file, &found[1], 1, MPI_INT, &request));
        OK(MPI_File_read_shared(file, &found[2], 1, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    EXPECT_EQUAL(found[1], (size + 2 * rank) / 3);
    EXPECT_EQUAL(found[2], (size + 2 * rank + 1) / 3);
    OK(MPI_File_close(&file));
}

/* Each open tests whether locks hold, and must not take the other's lock for its own. */
static void test_two_opens_at_once(void)
{
    MPI_Comm half;
    MPI_File file;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &half);
    for (int round = 0; round < 100; round++) {
        OK(MPI_File_open(half, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
        MPI_Barrier(MPI_COMM_WORLD);
        OK(MPI_File_set_atomicity(file, true));
        OK(MPI_File_close(&file));
    }
    MPI_Comm_free(&half);
    MPI_Barrier(MPI_COMM_WORLD);
    delete_file("data");
}

static void test_sequential(void)
{
    MPI_File file = open_file("data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    OK(MPI_File_write_shared(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                         MPI_INFO_NULL));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_ERROR(MPI_File_write_at(file, 0, &rank, 1, MPI_INT, MPI_STATUS_IGNORE),
                 MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
                 MPI_ERR_ARG);
    OK(MPI_File_close(&file));
    char bytes[100];
    EXPECT_EQUAL(read_plainly("data", bytes, sizeof bytes), 7 * size);
    EXPECT(memcmp(&bytes[3 * size + 4 * rank], &rank, sizeof rank) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    delete_file("data");
}

static void test_sizes(void)
{
    char text[4] = "";
    struct stat facts;
    MPI_File file = open_file("data", SCRATCH);
    EXPECT_EQUAL(size_of(file), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_File_write_at_all(file, 0, "abc", rank ? 0 : 3, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_preallocate(file, 100000));
    EXPECT(size_of(file) == 100000 && stat("data", &facts) == 0 && facts.st_blocks * 512 >= 100000);
    OK(MPI_File_preallocate(file, 0));
    OK(MPI_File_preallocate(file, 10));
    EXPECT_EQUAL(size_of(file), 100000);
    OK(MPI_File_set_size(file, 2));
    EXPECT_EQUAL(size_of(file), 2);
    OK(MPI_File_set_size(file, 3));
    OK(MPI_File_read_at(file, 0, text, 3, MPI_CHAR, MPI_STATUS_IGNORE));
    EXPECT(strcmp(text, "ab") == 0);
    OK(MPI_File_close(&file));
}

static void test_hints(void)
{
    MPI_Info info;
    MPI_File file;
    struct stat facts;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "file_perm", "600"));
    OK(MPI_Info_set(info, "cb_buffer_size", " 2M "));
    OK(MPI_Info_set(info, "cb_nodes", "1000"));
    OK(MPI_Info_set(info, "unknown", "1"));
    OK(MPI_File_open(MPI_COMM_WORLD, "data", SCRATCH, info, &file));
    OK(MPI_Info_free(&info));
    EXPECT(stat("data", &facts) == 0 && (facts.st_mode & 0777) == 0600);
    EXPECT_EQUAL(strtol(hint_of(file, "cb_nodes"), NULL, 10), size);
    EXPECT(strcmp(hint_of(file, "filename"), "data") == 0 && !*hint_of(file, "unknown"));
    set_hint(file, "cb_buffer_size", "plenty");
    set_hint(file, "collective_buffering", "false");
    EXPECT(strcmp(hint_of(file, "cb_buffer_size"), "2097152") == 0);
    EXPECT(strcmp(hint_of(file, "collective_buffering"), "false") == 0);
    OK(MPI_File_close(&file));
}

static void test_get_view(void)
{
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Offset displacement;
    MPI_Datatype etype, tile;
    MPI_Aint extent;
    MPI_File file = open_file("data", SCRATCH);
    OK(MPI_File_get_view(file, &displacement, &etype, &tile, datarep));
    EXPECT(!displacement && etype == MPI_BYTE && tile == MPI_BYTE && !strcmp(datarep, "native"));
    interleave(file, 2, MPI_INT, "internal");
    for (int round = 0; round < 2; round++) {
        OK(MPI_File_get_view(file, &displacement, &etype, &tile, datarep));
        OK(MPI_Type_get_extent(tile, &(MPI_Aint){0}, &extent));
        EXPECT(etype == MPI_INT && extent == 8L * size && strcmp(datarep, "internal") == 0);
        char name[MPI_MAX_OBJECT_NAME];
        OK(MPI_Type_get_name(tile, name, &(int){0}));
        EXPECT(strcmp(name, "") == 0); /* it is a new type in each round */
        OK(MPI_Type_set_name(tile, "tile"));
        OK(MPI_File_set_view(file, 0, etype, tile, datarep, MPI_INFO_NULL));
        OK(MPI_Type_free(&tile));
    }
    OK(MPI_File_close(&file));
}

static int raised;

static void note_error(MPI_File *file, int *code, ...)
{
    raised = *file == MPI_FILE_NULL ? -class_of(*code) : class_of(*code);
    if (raised == MPI_ERR_ARG)
        *code = MPI_SUCCESS; /* this is what the call returns */
}

/* A file starts with the handler of MPI_FILE_NULL, which also gets the errors of an open. */
static void test_handlers(void)
{
    MPI_Errhandler handler;
    MPI_File file;
    OK(MPI_File_get_errhandler(MPI_FILE_NULL, &handler));
    EXPECT(handler == MPI_ERRORS_RETURN);
    OK(MPI_File_create_errhandler(note_error, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    OK(MPI_Errhandler_free(&handler));
    MPI_File_open(MPI_COMM_WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    EXPECT_EQUAL(raised, -MPI_ERR_NO_SUCH_FILE);
    file = open_file("data", SCRATCH);
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    OK(MPI_File_seek(file, -1, MPI_SEEK_SET));
    EXPECT_EQUAL(raised, MPI_ERR_ARG);
    OK(MPI_File_call_errhandler(file, MPI_ERR_IO));
    EXPECT_EQUAL(raised, MPI_ERR_IO);
    OK(MPI_File_close(&file));
}

/* All ranks write the same scattered places, and a reader never sees two writes mixed. */
static void test_atomic_mode(void)
{
    enum { PIECES = 50 };
    int words[PIECES], atomic;
    MPI_Datatype tile;
    MPI_File file = open_file("data", SCRATCH);
    OK(MPI_Type_create_resized(MPI_INT, 0, 10000, &tile));
    OK(MPI_Type_commit(&tile));
    OK(MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL));
    OK(MPI_Type_free(&tile));
    OK(MPI_File_get_atomicity(file, &atomic));
    EXPECT(!atomic);
    OK(MPI_File_set_atomicity(file, 1));
    OK(MPI_File_get_atomicity(file, &atomic));
    EXPECT(atomic);
    for (int round = 0; round < 200; round++) {
        for (int piece = 0; piece < PIECES; piece++)
            words[piece] = round * size + rank;
        OK(MPI_File_write_at(file, 0, words, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(file, 0, words, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        EXPECT(memcmp(words, words + 1, sizeof words - sizeof *words) == 0);
    }
    OK(MPI_File_close(&file));
}

/* Collective and other accesses are in flight together, and are collected last first. */
static void test_many_requests(void)
{
    enum { REQUESTS = 12, WORDS = 70000 };
    static int words[REQUESTS][WORDS];
    MPI_Request requests[REQUESTS];
    MPI_File file = open_file("data", SCRATCH);
    for (int writing = 1; writing >= 0; writing--) {
        interleave(file, 500, MPI_INT, "native");
        for (int which = 0; which < REQUESTS; which++) {
            int count = which % 4 < 2 ? WORDS : 100, *data = words[which];
            for (int word = 0; word < count; word++)
                data[word] = writing ? word * which + rank : -1;
            if (writing)
                OK((which % 3 ? MPI_File_iwrite_all : MPI_File_iwrite)(file, data, count, MPI_INT,
                                                                       &requests[which]));
            else
                OK((which % 2 ? MPI_File_iread_all : MPI_File_iread)(file, data, count, MPI_INT,
                                                                     &requests[which]));
        }
        for (int which = REQUESTS - 1; which >= 0; which--) {
            MPI_Status status;
            OK(MPI_Wait(&requests[which], &status));
            EXPECT_EQUAL(count_of(&status, MPI_INT), which % 4 < 2 ? WORDS : 100);
            for (int word = 0; word < (which % 4 < 2 ? WORDS : 100); word++)
                EXPECT_EQUAL(words[which][word], word * which + rank);
        }
    }
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    test_names();
    test_modes();
    test_shared_pointer();
    test_sequential();
    test_sizes();
    test_hints();
    test_get_view();
    test_handlers();
    test_atomic_mode();
    test_two_opens_at_once();
    test_many_requests();
    return finish_in_folder();
}
