/* Each failure of a file has its own class, and a message with the path and the reason. */
// run: -n 3
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>

#include "files.h"

static int try_open(const char *name, int mode)
{
    MPI_File file = MPI_FILE_NULL;
    int code = MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
    EXPECT(file == MPI_FILE_NULL);
    return code;
}

static void test_opening(void)
{
    static char endless[9000];
    EXPECT_FAILURE(try_open("missing", MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE,
                   "\"missing\": No such file");
    EXPECT_FAILURE(try_open("missing/data", MAKE), MPI_ERR_NO_SUCH_FILE, "missing/data");
    EXPECT_FAILURE(MPI_File_delete("missing", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "missing");
    EXPECT_FAILURE(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory");
    EXPECT_FAILURE(try_open(memset(endless, 'n', sizeof endless - 1), MAKE), MPI_ERR_BAD_FILE,
                   "too long");
    const int wrong[] = {0, MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, MPI_MODE_RDWR | 1 << 30};
    for (int which = 0; which < LENGTH(wrong); which++)
        EXPECT_FAILURE(try_open("data", wrong[which]), MPI_ERR_AMODE, "\"data\"");

    MPI_File file = open_file("data", SCRATCH), other = open_file("other", SCRATCH);
    EXPECT_FAILURE(try_open("data", MAKE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, "File exists");
    EXPECT_ERROR(try_open("data", rank ? MPI_MODE_RDWR : MPI_MODE_RDONLY), MPI_ERR_NOT_SAME);
    EXPECT_ERROR(try_open(rank == 2 ? "other" : "data", MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
    EXPECT_ERROR(try_open(rank == 1 ? "missing" : "data", MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE);

    /* Root may open anything, so it acts as somebody else. */
    EXPECT(chmod("data", 0400) == 0);
    setfsuid(geteuid() ? geteuid() : 65534);
    EXPECT_FAILURE(try_open("data", MPI_MODE_RDWR), MPI_ERR_ACCESS, "\"data\": Permission denied");
    setfsuid(geteuid());
    OK(MPI_File_close(&file));
    OK(MPI_File_close(&other));
    EXPECT_ERROR(MPI_File_close(&file), MPI_ERR_FILE);
}

static void test_wrong_direction(void)
{
    int word = 0;
    MPI_Request request;
    MPI_File writer = open_file("data", MPI_MODE_CREATE | MPI_MODE_WRONLY);
    MPI_File reader = open_file("data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
    EXPECT_FAILURE(MPI_File_read(writer, &word, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS,
                   "MPI_MODE_WRONLY");
    EXPECT_ERROR(MPI_File_read_ordered_begin(writer, &word, 1, MPI_INT), MPI_ERR_ACCESS);
    EXPECT_FAILURE(MPI_File_write_all(reader, &word, 1, MPI_INT, MPI_STATUS_IGNORE),
                   MPI_ERR_READ_ONLY, "\"data\"");
    EXPECT_ERROR(MPI_File_iwrite_shared(reader, &word, 1, MPI_INT, &request), MPI_ERR_READ_ONLY);
    EXPECT_ERROR(MPI_File_set_size(reader, 1), MPI_ERR_READ_ONLY);
    EXPECT_EQUAL(size_of(reader), 0);
    OK(MPI_File_close(&writer));
    OK(MPI_File_close(&reader));
}

/* Rank 1 alone has integers at these two places in its filetype. */
static int try_view(MPI_File file, int first, int second)
{
    MPI_Datatype tile;
    OK(MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){first, second}, MPI_INT, &tile));
    OK(MPI_Type_commit(&tile));
    int code =
        MPI_File_set_view(file, 0, MPI_INT, rank == 1 ? tile : MPI_INT, "native", MPI_INFO_NULL);
    OK(MPI_Type_free(&tile));
    return code;
}

static void test_arguments(void)
{
    int words[2] = {0};
    MPI_Offset offset;
    MPI_File file = open_file("data", SCRATCH);
    OK(MPI_File_set_view(file, 16, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    EXPECT_FAILURE(try_view(file, 8, 0), MPI_ERR_TYPE, "must not decrease");
    EXPECT_FAILURE(try_view(file, 0, 2), MPI_ERR_TYPE, "twice");
    EXPECT_FAILURE(try_view(file, -4, 0), MPI_ERR_TYPE, "negative");
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL),
                 MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_File_set_view(file, -rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
                 MPI_ERR_ARG);
    EXPECT_FAILURE(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "xdr", MPI_INFO_NULL),
                   MPI_ERR_UNSUPPORTED_DATAREP, "xdr");
    OK(MPI_File_get_byte_offset(file, 1, &offset));
    EXPECT_EQUAL(offset, 20);

    EXPECT_ERROR(MPI_File_write(file, words, 3, MPI_SHORT, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_File_write(file, words, -1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_File_write_at(file, INT64_MAX / 4, words, 1, MPI_INT, MPI_STATUS_IGNORE),
                 MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_seek(file, 0, -9), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_read_at_all(file, 1 - rank, words, 1, MPI_INT, MPI_STATUS_IGNORE),
                 MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_write_ordered(file, words, 2 * rank, MPI_CHAR, MPI_STATUS_IGNORE),
                 MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_File_seek_shared(file, rank, MPI_SEEK_SET), MPI_ERR_NOT_SAME);
    EXPECT_ERROR(MPI_File_seek_shared(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
    EXPECT_ERROR(MPI_File_set_atomicity(file, rank), MPI_ERR_NOT_SAME);
    OK(MPI_File_get_position_shared(file, &offset));
    EXPECT(offset == 0 && size_of(file) == 0);

    EXPECT_FAILURE(MPI_File_read_all_end(file, words, MPI_STATUS_IGNORE), MPI_ERR_IO, "no split");
    OK(MPI_File_read_all_begin(file, words, 1, MPI_INT));
    EXPECT_FAILURE(MPI_File_read_all_begin(file, words + 1, 1, MPI_INT), MPI_ERR_IO, "not ended");
    EXPECT_ERROR(MPI_File_write_all_end(file, words, MPI_STATUS_IGNORE), MPI_ERR_IO);
    OK(MPI_File_read_all_end(file, words, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

/* The bindings refuse rank 1's arguments alone. */
static void test_one_rank_is_refused(void)
{
    int word = 0, count = rank == 1 ? -1 : 1;
    MPI_Request request;
    MPI_Info info = rank == 1 ? (MPI_Info)MPI_INT : MPI_INFO_NULL;
    MPI_File file;
    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, "data", MAKE, info, &file), MPI_ERR_INFO);
    file = open_file("data", SCRATCH);
    EXPECT_ERROR(MPI_File_set_info(file, info), MPI_ERR_INFO);
    EXPECT_FAILURE(MPI_File_set_view(file, 0, MPI_INT, rank == 1 ? MPI_DATATYPE_NULL : MPI_INT,
                                     "native", MPI_INFO_NULL),
                   MPI_ERR_TYPE, "filetype");
#define EXPECT_REFUSAL(call) EXPECT_FAILURE(call, MPI_ERR_COUNT, "count is -1")
    EXPECT_REFUSAL(MPI_File_write_all(file, &word, count, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_REFUSAL(MPI_File_read_at_all(file, 0, &word, count, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_REFUSAL(MPI_File_write_ordered(file, &word, count, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_REFUSAL(MPI_File_read_ordered_begin(file, &word, count, MPI_INT));
    int code = MPI_File_iwrite_at_all(file, 0, &word, count, MPI_INT, &request);
    EXPECT_REFUSAL(rank == 1 ? code : MPI_Wait(&request, MPI_STATUS_IGNORE));
    code = MPI_File_read_all_begin(file, &word, count, MPI_INT);
    EXPECT_REFUSAL(rank == 1 ? code : MPI_File_read_all_end(file, &word, MPI_STATUS_IGNORE));
    OK(MPI_File_write_all(file, &word, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

/* The system takes only the start of a write from rank 1, and then refuses the rest. */
static void test_one_rank_cannot_write(void)
{
    enum { WORDS = 100000 };
    static int words[WORDS];
    struct rlimit before;
    MPI_Request request;
    MPI_File file = open_file("data", SCRATCH);
    signal(SIGXFSZ, SIG_IGN);
    EXPECT(getrlimit(RLIMIT_FSIZE, &before) == 0);
    EXPECT(rank != 1 || setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, before.rlim_max}) == 0);
    EXPECT_ERROR(MPI_File_write_at(file, 0, words, WORDS, MPI_INT, MPI_STATUS_IGNORE),
                 rank == 1 ? MPI_ERR_IO : MPI_SUCCESS);
    for (int length = WORDS; length > 0; length /= 10000) {
        interleave(file, length, MPI_INT, "native");
        EXPECT_FAILURE(MPI_File_write_all(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE),
                       MPI_ERR_IO, "\"data\": File too large");
        OK(MPI_File_iwrite_at_all(file, 0, words, WORDS, MPI_INT, &request));
        EXPECT_FAILURE(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO, "File too large");
    }
    EXPECT(setrlimit(RLIMIT_FSIZE, &before) == 0);
    OK(MPI_File_write_all(file, words, WORDS, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    test_opening();
    test_wrong_direction();
    test_arguments();
    test_one_rank_is_refused();
    test_one_rank_cannot_write();
    return finish_in_folder();
}
