/* The contract of a sharedfp component, as a plain MPI program: sharedfp NAME [RECORDS]. It works
   in a new folder under the current one, which all ranks must share. */
// run: -n 8 --mca sharedfp sm -- sm
// run: -n 8 --mca sharedfp p2p -- p2p 10000
// run: -n 3 --mca sharedfp p2p --mca btl self,tcp -- p2p 3000
// run: -n 1 --mca sharedfp p2p -- p2p 100
// run: -n 8 --mca sharedfp window -- window
// run: -n 3 --mca sharedfp window --mca osc p2p -- window 3000
// run: -n 4 --mca sharedfp lockedfile -- lockedfile 10000
// run: -n 1 -- sm 100
// long: -n 8 --mca sharedfp window --mca osc p2p -- window
// long: -n 8 --mca sharedfp lockedfile -- lockedfile
#include <dirent.h>
#include <pthread.h>

#include "sharedfp.h"

static int records = 100000;

static void on_error(MPI_File *file, int *code, ...)
{
    (void)file;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*code, text, &(int){0});
    require(false, "a call failed: %s", text);
}

static int entries_in(const char *path)
{
    DIR *folder = opendir(path);
    require(folder, "the folder %s cannot be read", path);
    int count = -2; /* for . and .. */
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void starts_at_zero(void)
{
    MPI_File file;
    MPI_Info info;
    char chosen[MPI_MAX_INFO_VAL] = "";
    MPI_File_open(MPI_COMM_WORLD, "data", SCRATCH, MPI_INFO_NULL, &file);
    require_position(file, 0);
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, "weft_sharedfp", &(int){sizeof chosen}, chosen, &(int){0});
    require(strcmp(chosen, component) == 0, "the file is served by \"%s\"", chosen);
    MPI_Info_free(&info);
    MPI_File_close(&file);
}

static void is_seen_by_all(void)
{
    MPI_File file = open_ints("data", SCRATCH);
    for (int turn = 0, value; turn < size; turn++) {
        if (turn == rank) {
            MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
            MPI_File_read_at(file, turn, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
            require_equal(value, rank, "the integer at the old position");
        }
        require_position(file, turn + 1);
    }
    MPI_File_close(&file);
}

/* Looking at the pointer needs no system call, so ranks spend their time inside the component.
   That shows a race even where they take turns on one core. */
static void is_atomic(void)
{
    MPI_File file = open_ints("data", SCRATCH);
    long long added = 0;
    MPI_Offset seen = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    for (double end = MPI_Wtime() + 0.3; MPI_Wtime() < end; added++) {
        MPI_File_read_shared(file, &(int){0}, 1, MPI_INT, MPI_STATUS_IGNORE);
        seen++;
        for (int look = 0; look < 50; look++) {
            MPI_Offset now = position_of(file);
            require(now >= seen, "the pointer went back from %lld to %lld", (long long)seen,
                    (long long)now);
            seen = now;
        }
    }
    require_position(file, sum_of(added));
    MPI_File_close(&file);
}

enum { LONGEST_RECORD = 9 };

static int make_record(int number, int *record)
{
    int length = 2 + number % (LONGEST_RECORD - 1);
    for (int word = 0; word < length; word++)
        record[word] = number + word * records;
    return length;
}

static void append_records(MPI_File file, int first, int step)
{
    for (int number = first, record[LONGEST_RECORD]; number < records; number += step) {
        int length = make_record(number, record);
        MPI_Status status;
        MPI_Request request;
        if (number % 3) {
            MPI_File_write_shared(file, record, length, MPI_INT, &status);
        } else {
            MPI_File_iwrite_shared(file, record, length, MPI_INT, &request);
            MPI_Wait(&request, &status);
        }
        require_equal(count_of(&status), length, "a write's count");
        note_progress();
    }
}

static void require_all_records(MPI_File file)
{
    int room = records * LONGEST_RECORD + 1, found = 0, record[LONGEST_RECORD];
    int *words = calloc((size_t)room + LONGEST_RECORD, sizeof *words);
    bool *seen = calloc((size_t)records, sizeof *seen);
    require(words && seen, "memory has run out");
    MPI_Status status;
    publish(file);
    MPI_File_read_at(file, 0, words, rank == 0 ? room : 0, MPI_INT, &status);
    int total = count_of(&status);
    for (int at = 0, length; at < total; at += length, found++) {
        int number = words[at];
        require(number >= 0 && number < records && !seen[number], "no new record starts at %d", at);
        length = make_record(number, record);
        require(memcmp(words + at, record, length * sizeof *record) == 0, "record %d is not whole",
                number);
        seen[number] = true;
    }
    require_equal(sum_of(found), records, "the number of records");
    require_position(file, sum_of(total));
    free(words);
    free(seen);
}

static void keeps_every_record(void)
{
    MPI_File file = open_ints("data", SCRATCH);
    append_records(file, rank, size);
    require_all_records(file);
    MPI_File_close(&file);
}

static void *append_from_thread(void *file)
{
    append_records(file, size + rank, 2 * size);
    return NULL;
}

static void serves_threads(void)
{
    int all_records = records;
    records = records < 2000 ? records : 2000;
    MPI_File file = open_ints("data", SCRATCH);
    pthread_t thread;
    require(pthread_create(&thread, NULL, append_from_thread, file) == 0, "no thread starts");
    append_records(file, rank, 2 * size);
    pthread_join(thread, NULL);
    require_all_records(file);
    MPI_File_close(&file);
    records = all_records;
}

static void holds_what_is_set(void)
{
    const MPI_Offset far = (MPI_Offset)1 << 40;
    MPI_File file = open_ints("data", SCRATCH);
    MPI_File_set_size(file, 100 * sizeof(int));
    const struct {
        MPI_Offset offset;
        int whence;
        MPI_Offset wanted;
    } seeks[] = {{7, MPI_SEEK_SET, 7},
                 {-2, MPI_SEEK_CUR, 5 + size},
                 {far, MPI_SEEK_SET, far},
                 {-10, MPI_SEEK_END, 90},
                 {0, MPI_SEEK_SET, 0}};
    for (size_t each = 0; each < sizeof seeks / sizeof seeks[0]; each++) {
        MPI_File_seek_shared(file, seeks[each].offset, seeks[each].whence);
        require_position(file, seeks[each].wanted);
        MPI_File_read_shared(file, &(int){0}, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
    MPI_File_set_view(file, 8, MPI_SHORT, MPI_SHORT, "native", MPI_INFO_NULL);
    require_position(file, 0);
    MPI_File_write_shared(file, (short[3]){0}, 3, MPI_SHORT, MPI_STATUS_IGNORE);
    require_position(file, 3LL * size);
    MPI_File_close(&file);
}

/* The reads find nothing, so one integer is room enough for a type that repeats it. */
static void counts_in_64_bits(void)
{
    const MPI_Count many = 3LL << 31;
    MPI_Datatype repeated;
    MPI_Type_create_resized(MPI_INT, 0, 0, &repeated);
    MPI_Type_commit(&repeated);
    MPI_File file = open_ints("data", SCRATCH);
    MPI_File_read_shared_c(file, &(int){0}, many, repeated, MPI_STATUS_IGNORE);
    require_position(file, many * size);
    MPI_File_close(&file);
    MPI_Type_free(&repeated);
}

static void appends(void)
{
    MPI_File file = open_ints("data", MAKE);
    MPI_File_set_size(file, 33);
    MPI_File_close(&file);
    MPI_File_open(MPI_COMM_WORLD, "data", SCRATCH | MPI_MODE_APPEND, MPI_INFO_NULL, &file);
    require_position(file, 33);
    MPI_File_write_shared(file, "x", 1, MPI_BYTE, MPI_STATUS_IGNORE);
    require_position(file, 33 + size);
    MPI_File_close(&file);
}

static void is_private_to_an_open(void)
{
    MPI_File first = open_ints("data", SCRATCH), second = open_ints("data", MAKE);
    MPI_File_write_shared(first, (int[1]){0}, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_shared(second, (int[3]){0}, 3, MPI_INT, MPI_STATUS_IGNORE);
    require_position(second, 3LL * size);
    MPI_File_close(&second);
    require_position(first, size);

    MPI_Comm half;
    int members;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_size(half, &members);
    MPI_File_open(half, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &second);
    MPI_File_read_shared(second, &(char){0}, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    require_position(second, members);
    MPI_File_close(&second);
    MPI_Comm_free(&half);
    MPI_File_close(&first);
}

static void leaves_no_trace_unused(void)
{
    MPI_File file = open_ints("data", SCRATCH);
    MPI_File_write_at_all(file, rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    require_equal(entries_in("."), 1, "the number of files in the folder");
    MPI_File_close(&file);
}

static void survives_a_chdir(void)
{
    char *folder = getcwd(NULL, 0);
    MPI_File file = open_ints("data", SCRATCH);
    require(folder && chdir("/") == 0, "chdir fails");
    MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    require_position(file, size);
    MPI_File_close(&file);
    require(chdir(folder) == 0, "chdir fails");
    free(folder);
}

static const rule contract[] = {
    {"attach makes a counter that holds 0", starts_at_zero},
    {"fetch_and_add gives the old value, and any later call sees the new", is_seen_by_all},
    {"fetch_and_add is atomic among all ranks", is_atomic},
    {"fetch_and_add gives each record a place of its own", keeps_every_record},
    {"a rank's calls take effect in order, blocking or not", keeps_the_order_of_calls},
    {"a write that is refused leaves the pointer where it was", stays_after_a_refusal},
    {"any later call sees the value of set", holds_what_is_set},
    {"the counter has 64 bits", counts_in_64_bits},
    {"ordered accesses follow the ranks", orders_by_rank},
    {"a read across the end of the file reports the true count", counts_to_the_end},
    {"MPI_MODE_APPEND starts the pointer at the end", appends},
    {"each open has a counter of its own", is_private_to_an_open},
    {"a counter that is never used leaves no trace", leaves_no_trace_unused},
    {"the program may chdir after attach", survives_a_chdir},
    {"any thread may call", serves_threads},
};

static void require_nothing_left(void)
{
    hold_to("detach frees whatever was made");
    require_equal(sum_of(rank == 0 ? entries_in(".") : 0), 0, "the number of files left");
}

static void enter_new_folder(char *folder)
{
    hold_to("the suite needs a folder that all ranks share");
    require(rank != 0 || mkdtemp(folder), "none can be made in the current one");
    MPI_Bcast(folder, (int)strlen(folder), MPI_CHAR, 0, MPI_COMM_WORLD);
    require(chdir(folder) == 0, "%s cannot be entered", folder);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        records = (int)strtol(argv[2], NULL, 10);
    if (argc < 2 || argc > 3 || records < 1 || records > 10000000) {
        fprintf(stderr, "usage: %s COMPONENT [RECORDS, from 1 to 10000000]\n", argv[0]);
        return 2;
    }
    framework = "sharedfp";
    component = argv[1];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Errhandler handler;
    MPI_File_create_errhandler(on_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_Errhandler_free(&handler);
    char folder[] = "sharedfp-contract-XXXXXX";
    enter_new_folder(folder);
    check_rules(contract, sizeof contract / sizeof *contract, require_nothing_left);
    require(chdir("..") == 0 && (rank != 0 || rmdir(folder) == 0), "%s stays", folder);
    return MPI_Finalize();
}
