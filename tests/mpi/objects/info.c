/* Info objects, which work before MPI_Init and after MPI_Finalize too. */
// run: -n 2
// run: -n 2 tests/mpi/objects/info : -n 2
#include "members.h"

static void expect_key(MPI_Info info, int place, const char *wanted)
{
    char key[MPI_MAX_INFO_KEY];
    MPI_Info_get_nthkey(info, place, key);
    EXPECT(strcmp(key, wanted) == 0);
}

static void set_and_get(void)
{
    MPI_Info info = info_with("first", "1"), copy;
    int count, found, length = 4;
    char value[8] = "*******";
    MPI_Info_set(info, "second", "2");
    MPI_Info_set(info, "third", "");
    MPI_Info_set(info, "first", "replaced");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "second");
    MPI_Info_get_nkeys(info, &count);
    EXPECT_EQUAL(count, 2);
    expect_key(info, 1, "third");
    expect_key(copy, 0, "first");
    expect_key(copy, 1, "second");
    MPI_Info_get_string(info, "first", &length, value, &found);
    EXPECT(found && length == 9 && memcmp(value, "rep\0***", 8) == 0);
    MPI_Info_get(info, "first", 4, value, &found);
    EXPECT(found && memcmp(value, "repl\0**", 8) == 0);
    MPI_Info_get_valuelen(info, "first", &length, &found);
    EXPECT(found && length == 8);
    expect_hint(info, "FIRST", NULL);
    expect_hint(copy, "third", "");
}

static void refuse(void)
{
    char text[MPI_MAX_INFO_VAL + 2] = "";
    memset(text, 'x', sizeof text - 1);
    MPI_Info info = info_with("key", "value");
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
    EXPECT_ERROR(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
    EXPECT_ERROR(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
    EXPECT_ERROR(MPI_Info_delete(info, "other"), MPI_ERR_INFO_NOKEY);
    EXPECT_ERROR(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
    expect_hint(info, "key", "value");
}

static int count_launch_keys(void)
{
    MPI_Info launch;
    int count;
    MPI_Info_create_env(0, NULL, &launch);
    MPI_Info_get_nkeys(launch, &count);
    MPI_Info_free(&launch);
    return count;
}

int main(void)
{
    int keys_before = count_launch_keys();
    MPI_Info launch;
    set_and_get();
    MPI_Info_create_env(3, (char *[]){"program", "-a", "b", NULL}, &launch);
    expect_hint(launch, "argv", "-a b");
    start_test(MPI_THREAD_FUNNELED);
    MPI_Info_dup(MPI_INFO_ENV, &launch);
    expect_hint(launch, "maxprocs", "2");
    EXPECT_EQUAL(count_launch_keys(), keys_before);
    refuse();
    MPI_Finalize();
    set_and_get();
    return 0;
}
