/* Windows as objects: attributes, names, hints, handlers and memory. */
// run: -n 1
// run: -n 3
// run: -n 3 --mca osc p2p
#include "windows.h"

static void *attribute(MPI_Win win, int key)
{
    void *value;
    int found;
    OK(MPI_Win_get_attr(win, key, &value, &found));
    EXPECT(found);
    return value;
}

/* Frees the window. */
static void expect_attributes(MPI_Win win, void *base, MPI_Aint bytes, int unit, int flavor)
{
    EXPECT(attribute(win, MPI_WIN_BASE) == base);
    EXPECT_EQUAL(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), bytes);
    EXPECT_EQUAL(*(int *)attribute(win, MPI_WIN_DISP_UNIT), unit);
    EXPECT_EQUAL(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavor);
    EXPECT_EQUAL(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    OK(MPI_Win_free(&win));
}

static void test_predefined_attributes(void)
{
    char memory[100];
    void *base;
    MPI_Win win;
    OK(MPI_Win_create(memory, 10 + rank, 1 + rank, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    expect_attributes(win, memory, 10 + rank, 1 + rank, MPI_WIN_FLAVOR_CREATE);
    OK(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    expect_attributes(win, NULL, 0, 1, MPI_WIN_FLAVOR_CREATE);
    OK(MPI_Win_allocate(8L * rank, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
    expect_attributes(win, base, 8L * rank, 8, MPI_WIN_FLAVOR_ALLOCATE);
    OK(MPI_Win_allocate_shared_c(0, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
    expect_attributes(win, base, 0, 4, MPI_WIN_FLAVOR_SHARED);
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    expect_attributes(win, MPI_BOTTOM, 0, 1, MPI_WIN_FLAVOR_DYNAMIC);
}

static int count_deletion(MPI_Win win, int key, void *value, void *state)
{
    (void)key, (void)state;
    EXPECT(attribute(win, MPI_WIN_SIZE) != NULL);
    ++*(int *)value;
    return MPI_SUCCESS;
}

static int raised;

static void note_error(MPI_Win *win, int *code, ...)
{
    EXPECT(*win != MPI_WIN_NULL);
    raised = class_of(*code);
}

static void test_name_attributes_and_handler(void)
{
    MPI_Win win;
    MPI_Errhandler handler;
    char name[MPI_MAX_OBJECT_NAME];
    int length, key, deletions = 0;
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    OK(MPI_Win_get_name(win, name, &length));
    EXPECT_EQUAL(length, 0);
    OK(MPI_Win_set_name(win, "halo"));
    OK(MPI_Win_get_name(win, name, &length));
    EXPECT(length == 4 && strcmp(name, "halo") == 0);

    OK(MPI_Win_get_errhandler(win, &handler));
    EXPECT(handler == MPI_ERRORS_ARE_FATAL);
    OK(MPI_Win_create_errhandler(note_error, &handler));
    OK(MPI_Win_set_errhandler(win, handler));
    OK(MPI_Errhandler_free(&handler));
    EXPECT_FAILURE(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC, "halo");
    EXPECT_EQUAL(raised, MPI_ERR_RMA_SYNC);
    OK(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
    EXPECT_EQUAL(raised, MPI_ERR_OTHER);

    OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL));
    OK(MPI_Win_set_attr(win, key, &deletions));
    EXPECT(attribute(win, key) == &deletions);
    OK(MPI_Win_free_keyval(&key));
    OK(MPI_Win_free(&win));
    EXPECT_EQUAL(deletions, 1);
}

/* The caller frees it. */
static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    return info;
}

static bool has_hint(MPI_Win win, const char *key, const char *wanted)
{
    char value[MPI_MAX_INFO_VAL] = "";
    MPI_Info used;
    OK(MPI_Win_get_info(win, &used));
    OK(MPI_Info_get_string(used, key, &(int){sizeof value}, value, &(int){0}));
    OK(MPI_Info_free(&used));
    return strcmp(value, wanted) == 0;
}

static void test_hints(void)
{
    MPI_Win win;
    MPI_Info info = info_of("no_locks", "true");
    OK(MPI_Info_set(info, "accumulate_ops", "anything"));
    OK(MPI_Info_set(info, "unknown", "1"));
    OK(MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win));
    OK(MPI_Info_free(&info));
    EXPECT(has_hint(win, "no_locks", "true") && has_hint(win, "unknown", ""));
    EXPECT(has_hint(win, "accumulate_ops", "same_op_no_op"));
    EXPECT(has_hint(win, "accumulate_ordering", "rar,raw,war,waw"));
    info = info_of("accumulate_ordering", "none");
    OK(MPI_Win_set_info(win, info));
    OK(MPI_Info_free(&info));
    EXPECT(has_hint(win, "accumulate_ordering", "none") && has_hint(win, "no_locks", "true"));
    OK(MPI_Win_free(&win));
}

/* Rank r has r integers, so the first part is empty. */
static void check_sharing(bool shared, MPI_Info info, bool contiguous)
{
    MPI_Win win;
    MPI_Aint bytes;
    int *ours, *theirs, *first, unit;
    OK((shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(4L * rank, 1 + rank, info,
                                                             MPI_COMM_WORLD, &ours, &win));
    for (int word = 0; word < rank; word++)
        ours[word] = 10 * rank + word;
    OK(MPI_Win_fence(0, win));
    OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first));
    EXPECT(size == 1 ? bytes == 0 : bytes == 4 && unit == 2 && *first == 10);
    for (int owner = 1; owner < size; owner++) {
        OK(MPI_Win_shared_query(win, owner, &bytes, &unit, &theirs));
        EXPECT(bytes == 4L * owner && unit == 1 + owner && (owner != rank || theirs == ours));
        EXPECT_EQUAL(theirs[owner - 1], 11 * owner - 1);
        EXPECT(!contiguous || theirs == first + owner * (owner - 1) / 2);
    }
    OK(MPI_Win_free(&win));
}

static void test_shared_memory(void)
{
    MPI_Info spaced = info_of("alloc_shared_noncontig", "true");
    check_sharing(true, MPI_INFO_NULL, true);
    check_sharing(true, spaced, false);
    check_sharing(false, MPI_INFO_NULL, false);
    OK(MPI_Info_free(&spaced));

    window created = open_window(true, 8);
    MPI_Aint bytes;
    void *base;
    OK(MPI_Win_shared_query(created.win, next, &bytes, &(int){0}, &base));
    EXPECT(next == rank ? bytes == 8 && base == created.memory : bytes == 0);
    OK(MPI_Win_shared_query(created.win, MPI_PROC_NULL, &bytes, &(int){0}, &base));
    EXPECT(rank == 0 ? bytes == 8 && base == created.memory : bytes == 0);
    close_window(&created);
}

static void test_aligned_memory(void)
{
    static const char *const alignments[] = {"256", "65536"};
    void *base;
    MPI_Win win;
    for (int which = 0; which < LENGTH(alignments); which++) {
        MPI_Info info = info_of("mpi_minimum_memory_alignment", alignments[which]);
        uintptr_t alignment = strtoul(alignments[which], NULL, 10);
        OK(MPI_Alloc_mem(10, info, &base));
        EXPECT_EQUAL((uintptr_t)base % alignment, 0);
        OK(MPI_Free_mem(base));
        OK(MPI_Win_allocate(4, 1, info, MPI_COMM_WORLD, &base, &win));
        EXPECT_EQUAL((uintptr_t)base % alignment, 0);
        OK(MPI_Win_fence(0, win));
        OK(MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win));
        OK(MPI_Win_fence(0, win));
        EXPECT_EQUAL(*(int *)base, previous);
        OK(MPI_Win_free(&win));
        OK(MPI_Info_free(&info));
    }
    MPI_Info odd = info_of("mpi_minimum_memory_alignment", "48");
    EXPECT_FAILURE(MPI_Alloc_mem(10, odd, &base), MPI_ERR_INFO_VALUE, "power of two");
    OK(MPI_Info_free(&odd));
    OK(MPI_Alloc_mem(0, MPI_INFO_NULL, &base));
    OK(MPI_Free_mem(base));
    EXPECT_ERROR(MPI_Free_mem(base), MPI_ERR_BASE);
}

/* Each has its ranks in reverse, and outlives its communicator. */
static void test_many_windows(void)
{
    enum { WINDOWS = 40 };
    MPI_Win wins[WINDOWS];
    int *words[WINDOWS], own;
    MPI_Comm reversed;
    MPI_Group group;
    OK(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed));
    for (int which = 0; which < WINDOWS; which++)
        OK(MPI_Win_allocate(4, 4, MPI_INFO_NULL, reversed, &words[which], &wins[which]));
    OK(MPI_Comm_free(&reversed));
    OK(MPI_Win_get_group(wins[0], &group));
    OK(MPI_Group_rank(group, &own));
    EXPECT_EQUAL(own, size - 1 - rank);
    OK(MPI_Group_free(&group));
    for (int which = 0; which < WINDOWS; which++) {
        int value = 100 * which + rank;
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, wins[which]));
        OK(MPI_Put(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, wins[which]));
        OK(MPI_Win_unlock(rank, wins[which]));
    }
    for (int which = 0; which < WINDOWS; which++) {
        OK(MPI_Win_fence(0, wins[which]));
        EXPECT_EQUAL(*words[which], 100 * which + own);
        OK(MPI_Win_free(&wins[which]));
    }
}

int main(void)
{
    start_in_ring();
    test_predefined_attributes();
    test_name_attributes_and_handler();
    test_hints();
    test_shared_memory();
    test_aligned_memory();
    test_many_windows();
    return MPI_Finalize();
}
