/* Attributes of communicators, datatypes and windows, and the order of their callbacks. */
// run: -n 2
#include "../../harness/expect.h"

/* Values are letters. A copy is the next letter, and a deletion is written here in capitals. */
static char events[64], letters[] = "abcdefghijklmnopqrstuvwxyz";
static bool refuses;

static int note(char event)
{
    if (refuses)
        return MPI_ERR_UNKNOWN;
    events[strlen(events)] = event;
    return MPI_SUCCESS;
}

static void expect_events(const char *wanted)
{
    if (strcmp(events, wanted) != 0)
        fprintf(stderr, "found \"%s\", wanted \"%s\"\n", events, wanted);
    EXPECT(strcmp(events, wanted) == 0);
    memset(events, 0, sizeof events);
}

static char *letter(char which)
{
    return &letters[which - 'a'];
}

static int copy(void *state, void *value, void *made, int *keep)
{
    EXPECT(state == events);
    *(char **)made = (char *)value + 1;
    *keep = *(char *)value != 'x';
    return note(*(char *)value);
}

static int copy_comm(MPI_Comm comm, int key, void *state, void *value, void *made, int *keep)
{
    void *seen;
    MPI_Comm_get_attr(comm, key, &seen, keep);
    EXPECT(*keep && seen == value);
    return copy(state, value, made, keep);
}

static int copy_type(MPI_Datatype type, int key, void *state, void *value, void *made, int *keep)
{
    (void)type, (void)key;
    return copy(state, value, made, keep);
}

#define DEFINE_ERASER(name, handle)                                                                \
    static int name(handle object, int key, void *value, void *state)                              \
    {                                                                                              \
        (void)object, (void)key, (void)state;                                                      \
        return note((char)(*(char *)value - 'a' + 'A'));                                           \
    }
DEFINE_ERASER(erase_comm, MPI_Comm)
DEFINE_ERASER(erase_type, MPI_Datatype)
DEFINE_ERASER(erase_win, MPI_Win)

static int attach(MPI_Comm comm, char value)
{
    int key;
    MPI_Comm_create_keyval(copy_comm, erase_comm, &key, events);
    MPI_Comm_set_attr(comm, key, letter(value));
    return key;
}

static void on_communicators(void)
{
    MPI_Comm comm, other;
    MPI_Request request;
    char *value;
    int found;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int keys[] = {attach(comm, 'a'), attach(comm, 'x'), attach(comm, 'm')};
    MPI_Comm_idup(comm, &other, &request);
    expect_events("axm");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_get_attr(other, keys[1], &value, &found);
    EXPECT(!found);
    MPI_Comm_free(&other);
    expect_events("NB");
    MPI_Comm_split(comm, 0, 0, &other);
    MPI_Comm_free(&other);
    expect_events("");

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    refuses = true;
    EXPECT(MPI_Comm_dup(comm, &other) != MPI_SUCCESS && other == MPI_COMM_NULL);
    EXPECT(MPI_Comm_idup(comm, &other, &request) != MPI_SUCCESS && other == MPI_COMM_NULL);
    EXPECT(MPI_Comm_free(&comm) != MPI_SUCCESS && comm != MPI_COMM_NULL);
    refuses = false;

    MPI_Comm_set_attr(comm, keys[2], letter('q'));
    MPI_Comm_delete_attr(comm, keys[1]);
    expect_events("MX");
    int in_use = keys[0];
    for (int each = 0; each < LENGTH(keys); each++)
        MPI_Comm_free_keyval(&keys[each]);
    MPI_Comm_free_keyval(&in_use);
    EXPECT_EQUAL(keys[0], MPI_KEYVAL_INVALID);
    EXPECT_ERROR(MPI_Comm_set_attr(comm, keys[0], NULL), MPI_ERR_KEYVAL);
    EXPECT_ERROR(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
    MPI_Comm_free(&comm);
    expect_events("QA");
}

static void on_types_and_windows(void)
{
    int type_key, win_key, found;
    char *value;
    MPI_Datatype type, other;
    MPI_Type_create_keyval(copy_type, erase_type, &type_key, events);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_set_attr(type, type_key, letter('c'));
    MPI_Type_dup(type, &other);
    MPI_Type_get_attr(other, type_key, &value, &found);
    EXPECT(found && *value == 'd');
    MPI_Type_delete_attr(type, type_key);
    MPI_Type_free(&type);
    MPI_Type_free(&other);
    expect_events("cCD");

    MPI_Win win;
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, erase_win, &win_key, NULL);
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Win_set_attr(win, type_key, NULL), MPI_ERR_KEYVAL);
    MPI_Win_set_attr(win, win_key, letter('v'));
    MPI_Win_delete_attr(win, win_key);
    MPI_Win_set_attr(win, win_key, letter('w'));
    MPI_Win_get_attr(win, win_key, &value, &found);
    EXPECT(found && *value == 'w');
    MPI_Win_free_keyval(&win_key);
    MPI_Win_free(&win);
    expect_events("VW");
    MPI_Type_free_keyval(&type_key);
}

static void by_the_old_names(void)
{
    int key, found, *largest_tag;
    char *value;
    MPI_Comm other;
    MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, &key, NULL);
    MPI_Attr_put(MPI_COMM_WORLD, key, letters);
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    MPI_Attr_delete(MPI_COMM_WORLD, key);
    MPI_Attr_get(MPI_COMM_WORLD, key, &value, &found);
    EXPECT(!found);
    MPI_Attr_get(other, key, &value, &found);
    EXPECT(found && value == letters);
    MPI_Attr_get(other, MPI_TAG_UB, &largest_tag, &found);
    EXPECT(found && *largest_tag >= 32767);
    MPI_Comm_free(&other);
    MPI_Keyval_free(&key);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    on_communicators();
    on_types_and_windows();
    by_the_old_names();
    attach(MPI_COMM_WORLD, 'w');
    attach(MPI_COMM_SELF, 'r');
    attach(MPI_COMM_SELF, 's');
    MPI_Finalize();
    expect_events("SRW");
    return 0;
}
