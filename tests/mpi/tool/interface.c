/* MPI_T, from before MPI_Init to after MPI_Finalize. The program shows pvars and an event of its
   own, as a component would, so that it knows every value. */
// run: -n 2 --mca boot_pmi1_priority 51 --mca osc ^sm --mca osc_sm_priority nonsense
#include "harness/expect.h"

#include <pthread.h>
#include <weft/tool.h>
#include <weft/wait.h>

#define OK(call) EXPECT_EQUAL(call, MPI_SUCCESS)
#define REFUSED(call, code) EXPECT_EQUAL(call, MPI_T_ERR_##code)

static int64_t ticks, depth;
static weft_event ping = {.name = "test_ping", .help = "A ping", .fields = "first,second"};

static void raise_ping(int64_t first)
{
    weft_lock();
    ticks++;
    WEFT_RAISE(&ping, first, -first);
    weft_unlock();
}

static void test_starts_and_ends_nest(void)
{
    int provided, count;
    REFUSED(MPI_T_cvar_get_num(&count), NOT_INITIALIZED);
    REFUSED(MPI_T_finalize(), NOT_INITIALIZED);
    REFUSED(MPI_T_init_thread(-7, &provided), INVALID);
    OK(MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided));
    EXPECT_EQUAL(provided, MPI_THREAD_FUNNELED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    EXPECT_EQUAL(provided, MPI_THREAD_MULTIPLE);
    OK(MPI_T_finalize());
    OK(MPI_T_cvar_get_num(&count));
    REFUSED(MPI_T_cvar_get_num(NULL), INVALID);
}

static MPI_T_cvar_handle control(const char *name, MPI_Datatype wanted_type, int wanted_scope,
                                 MPI_T_enum *enumeration)
{
    int index, count, scope, bind;
    MPI_Datatype type;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &type, enumeration, NULL, NULL, &bind, &scope));
    EXPECT(type == wanted_type && scope == wanted_scope && bind == MPI_T_BIND_NO_OBJECT);
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    EXPECT_EQUAL(count, type == MPI_CHAR ? 1024 : 1);
    return handle;
}

static void expect_item(MPI_T_enum enumeration, int index, const char *wanted)
{
    char name[32];
    int value, length = sizeof name;
    OK(MPI_T_enum_get_item(enumeration, index, &value, name, &length));
    EXPECT(value == index && strcmp(name, wanted) == 0);
}

static void test_numbers_and_flags(void)
{
    MPI_T_enum values;
    MPI_Count number;
    MPI_T_cvar_handle handle =
        control("boot_pmi1_priority", MPI_COUNT, MPI_T_SCOPE_ALL_EQ, &values);
    EXPECT(values == MPI_T_ENUM_NULL);
    REFUSED(MPI_T_cvar_write(handle, &(MPI_Count){INT64_MAX}), INVALID);
    OK(MPI_T_cvar_read(handle, &number));
    EXPECT_EQUAL(number, 51);
    MPI_T_cvar_handle stale = handle;
    OK(MPI_T_cvar_handle_free(&handle));
    EXPECT(handle == MPI_T_CVAR_HANDLE_NULL);
    REFUSED(MPI_T_cvar_read(stale, &number), INVALID_HANDLE);
    REFUSED(MPI_T_cvar_handle_free(&handle), INVALID_HANDLE);

    int flag, count;
    handle = control("single_copy", MPI_INT, MPI_T_SCOPE_ALL_EQ, &values);
    OK(MPI_T_enum_get_info(values, &count, NULL, NULL));
    EXPECT_EQUAL(count, 2);
    expect_item(values, 1, "true");
    REFUSED(MPI_T_enum_get_item(values, 2, &flag, NULL, NULL), INVALID_INDEX);
    REFUSED(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &count, NULL, NULL), INVALID_HANDLE);
    OK(MPI_T_cvar_write(handle, &(int){0}));
    REFUSED(MPI_T_cvar_write(handle, &(int){2}), INVALID);
    OK(MPI_T_cvar_read(handle, &flag));
    EXPECT_EQUAL(flag, 0);
    REFUSED(MPI_T_cvar_get_index("osc_sm_priority", &count), INVALID_NAME); /* it is excluded */
}

static void test_strings_are_cut_to_fit(void)
{
    char name[8] = "-------";
    int index, length = 5;
    OK(MPI_T_cvar_get_index("component_path", &index));
    OK(MPI_T_cvar_get_info(index, name, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    EXPECT_EQUAL(name[0], '-');
    OK(MPI_T_cvar_get_info(index, name, &length, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    EXPECT(memcmp(name, "comp\0--", 8) == 0 && length == sizeof "component_path");
    REFUSED(MPI_T_cvar_get_info(-1, name, &length, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
            INVALID_INDEX);
}

/* The transport that the tool chooses here is not the one with the highest priority. */
static void test_a_tool_sets_up_the_job(void)
{
    char text[1025];
    int before, after;
    MPI_T_cvar_handle btl = control("btl", MPI_CHAR, MPI_T_SCOPE_ALL_EQ, NULL);
    memset(text, 'x', 1024);
    text[1024] = '\0';
    REFUSED(MPI_T_cvar_write(btl, text), INVALID);
    strcpy(text, "self,unix");
    OK(MPI_T_cvar_write(btl, text));
    text[0] = '\0';
    OK(MPI_T_category_changed(&before));
    start_test(MPI_THREAD_MULTIPLE);
    OK(MPI_T_category_changed(&after));
    EXPECT(after != before);
    REFUSED(MPI_T_cvar_write(btl, "self"), CVAR_SET_NEVER);
    OK(MPI_T_cvar_read(btl, text));
    EXPECT(strcmp(text, "self,unix") == 0);

    MPI_Count spin;
    MPI_T_cvar_handle live = control("wait_spin_us", MPI_COUNT, MPI_T_SCOPE_LOCAL, NULL);
    OK(MPI_T_cvar_write(live, &(MPI_Count){7}));
    OK(MPI_T_cvar_read(live, &spin));
    EXPECT_EQUAL(spin, 7);
}

static MPI_T_pvar_handle pvar(MPI_T_pvar_session session, const char *name, int class)
{
    int index, count, found_class, readonly, continuous, atomic;
    MPI_Datatype type;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_get_info(index, NULL, NULL, NULL, &found_class, &type, NULL, NULL, NULL, NULL,
                           &readonly, &continuous, &atomic));
    EXPECT(found_class == class && type == MPI_UNSIGNED_LONG_LONG);
    bool is_level = class == MPI_T_PVAR_CLASS_LEVEL;
    EXPECT(readonly == is_level && continuous == is_level && atomic == !is_level);
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    EXPECT_EQUAL(count, 1);
    return handle;
}

static unsigned long long reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void test_each_session_counts_for_itself(void)
{
    MPI_T_pvar_session one, two;
    unsigned long long value = 100;
    OK(MPI_T_pvar_session_create(&one));
    OK(MPI_T_pvar_session_create(&two));
    MPI_T_pvar_handle a = pvar(one, "test_ticks", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle b = pvar(two, "test_ticks", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle level = pvar(one, "test_depth", MPI_T_PVAR_CLASS_LEVEL);
    ticks += 1, depth = 9;
    OK(MPI_T_pvar_start(one, MPI_T_PVAR_ALL_HANDLES));
    ticks += 2;
    OK(MPI_T_pvar_start(one, a));
    OK(MPI_T_pvar_start(two, b));
    ticks += 4;
    OK(MPI_T_pvar_stop(one, MPI_T_PVAR_ALL_HANDLES));
    ticks += 8, depth = 5;
    EXPECT(reading(one, a) == 6 && reading(two, b) == 12 && reading(one, level) == 5);
    OK(MPI_T_pvar_reset(one, MPI_T_PVAR_ALL_HANDLES));
    OK(MPI_T_pvar_write(two, b, &value));
    ticks += 16;
    OK(MPI_T_pvar_readreset(two, b, &value));
    ticks += 32;
    EXPECT(value == 116 && reading(two, b) == 32 && !reading(one, a) && reading(one, level) == 5);

    REFUSED(MPI_T_pvar_stop(one, level), PVAR_NO_STARTSTOP);
    REFUSED(MPI_T_pvar_reset(one, level), PVAR_NO_WRITE);
    REFUSED(MPI_T_pvar_write(one, level, &value), PVAR_NO_WRITE);
    REFUSED(MPI_T_pvar_read(one, b, &value), INVALID_HANDLE);
    REFUSED(MPI_T_pvar_read(one, MPI_T_PVAR_ALL_HANDLES, &value), INVALID_HANDLE);
    REFUSED(MPI_T_pvar_get_index("test_ticks", MPI_T_PVAR_CLASS_LEVEL, &(int){0}), INVALID_NAME);
    OK(MPI_T_pvar_handle_free(one, &a));
    EXPECT(a == MPI_T_PVAR_HANDLE_NULL);
    MPI_T_pvar_session stale = one;
    OK(MPI_T_pvar_session_free(&one));
    EXPECT(one == MPI_T_PVAR_SESSION_NULL);
    REFUSED(MPI_T_pvar_read(stale, level, &value), INVALID_SESSION);
}

/* How many categories hold this index. */
static int holders(int (*list)(int, int, int *), int wanted)
{
    int categories, found = 0, indices[256];
    OK(MPI_T_category_get_num(&categories));
    for (int category = 0; category < categories; category++) {
        memset(indices, -1, sizeof indices);
        OK(list(category, LENGTH(indices), indices));
        for (int place = 0; place < LENGTH(indices); place++)
            found += indices[place] == wanted;
    }
    return found;
}

static void expect_each_in_one_category(int (*count)(int *), int (*list)(int, int, int *))
{
    int total;
    OK(count(&total));
    EXPECT(total > 0);
    for (int index = 0; index < total; index++)
        EXPECT_EQUAL(holders(list, index), 1);
}

static void test_categories(void)
{
    expect_each_in_one_category(MPI_T_cvar_get_num, MPI_T_category_get_cvars);
    expect_each_in_one_category(MPI_T_pvar_get_num, MPI_T_category_get_pvars);
    expect_each_in_one_category(MPI_T_event_get_num, MPI_T_category_get_events);
    int boot, pmi1, cvars, pvars, inner, events, indices[2] = {-1, -1};
    OK(MPI_T_category_get_index("boot", &boot));
    OK(MPI_T_category_get_index("boot_pmi1", &pmi1));
    EXPECT_EQUAL(holders(MPI_T_category_get_categories, boot), 0);
    EXPECT_EQUAL(holders(MPI_T_category_get_categories, pmi1), 1);
    OK(MPI_T_category_get_info(boot, NULL, NULL, NULL, NULL, &cvars, &pvars, &inner));
    OK(MPI_T_category_get_num_events(boot, &events));
    EXPECT(cvars == 2 && pvars == 0 && inner >= 2 && events == 0);
    OK(MPI_T_category_get_cvars(boot, 1, indices));
    OK(MPI_T_cvar_get_index("boot", &cvars));
    EXPECT(indices[0] == cvars && indices[1] == -1);
}

typedef struct tally {
    MPI_Count sum, time;
    MPI_T_cb_safety safety;
    MPI_T_event_instance instance;
} tally;

static MPI_Count dropped;

static void on_ping(MPI_T_event_instance instance, MPI_T_event_registration registration,
                    MPI_T_cb_safety safety, void *data)
{
    tally *seen = data;
    MPI_Count both[2], second;
    int source;
    OK(MPI_T_event_copy(instance, both));
    OK(MPI_T_event_read(instance, 1, &second));
    REFUSED(MPI_T_event_read(instance, 2, &second), INVALID_INDEX);
    OK(MPI_T_event_get_source(instance, &source));
    EXPECT(both[1] == second && second == -both[0] && source == 0);
    OK(MPI_T_event_get_timestamp(instance, &seen->time));
    REFUSED(MPI_T_event_handle_free(registration, NULL, NULL), NOT_ACCESSIBLE);
    *seen = (tally){seen->sum + both[0], seen->time, safety, instance};
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data)
{
    EXPECT(registration && source == 0 && safety >= MPI_T_CB_REQUIRE_MPI_RESTRICTED && data);
    dropped += count;
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    EXPECT(safety == MPI_T_CB_REQUIRE_NONE);
    MPI_Barrier(MPI_COMM_SELF);
    *(MPI_T_event_registration *)data = registration;
}

static void expect_empty(MPI_Info info)
{
    int keys;
    MPI_Info_get_nkeys(info, &keys);
    EXPECT_EQUAL(keys, 0);
    MPI_Info_free(&info);
}

static int describe_ping(void)
{
    int index, count = 1, sources;
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE};
    MPI_Aint places[2];
    MPI_T_enum names;
    MPI_Info info;
    OK(MPI_T_event_get_index("test_ping", &index));
    OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, NULL, &count, NULL, NULL, NULL, NULL,
                            NULL));
    EXPECT(count == 2 && types[0] == MPI_COUNT && types[1] == MPI_BYTE);
    OK(MPI_T_event_get_info(index, NULL, NULL, NULL, NULL, places, &count, &names, &info, NULL,
                            NULL, NULL));
    EXPECT(places[0] == 0 && places[1] == sizeof(MPI_Count));
    expect_item(names, 1, "second");
    expect_empty(info);

    MPI_T_source_order order;
    MPI_Count rate;
    OK(MPI_T_source_get_num(&sources));
    OK(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, &order, &rate, NULL, NULL));
    EXPECT(sources == 1 && order == MPI_T_SOURCE_ORDERED && rate == 1000000000);
    REFUSED(MPI_T_source_get_timestamp(1, &rate), INVALID_INDEX);
    return index;
}

static void test_hints_of_events(MPI_T_event_registration handle)
{
    MPI_Info info, used;
    MPI_Info_create(&info);
    MPI_Info_set(info, "unknown", "hint");
    OK(MPI_T_event_handle_set_info(handle, info));
    OK(MPI_T_event_handle_get_info(handle, &used));
    expect_empty(used);
    OK(MPI_T_event_callback_set_info(handle, MPI_T_CB_REQUIRE_THREAD_SAFE, info));
    OK(MPI_T_event_callback_get_info(handle, MPI_T_CB_REQUIRE_THREAD_SAFE, &used));
    expect_empty(used);
    REFUSED(MPI_T_event_callback_set_info(handle, 1, info), INVALID);
    MPI_Info_free(&info);
}

static void *raise_pings(void *unused)
{
    for (int round = 0; round < 1000; round++)
        raise_ping(1);
    return unused;
}

static void test_events(void)
{
    MPI_T_event_registration handle, freed = NULL;
    tally unsafe = {0}, restricted = {0}, safe = {0};
    MPI_Count before, after;
    OK(MPI_T_event_handle_alloc(describe_ping(), NULL, MPI_INFO_NULL, &handle));
    OK(MPI_T_event_set_dropped_handler(handle, on_dropped));
#define LISTEN(level, tally, function)                                                             \
    OK(MPI_T_event_register_callback(handle, MPI_T_CB_REQUIRE_##level, MPI_INFO_NULL, tally,       \
                                     function))
    LISTEN(NONE, &unsafe, on_ping);
    raise_ping(1);
    LISTEN(THREAD_SAFE, &safe, on_ping);
    raise_ping(2);
    EXPECT(dropped == 1 && unsafe.sum == 0 && safe.sum == 2);
    LISTEN(MPI_RESTRICTED, &restricted, on_ping);
    OK(MPI_T_source_get_timestamp(0, &before));
    raise_ping(4);
    OK(MPI_T_source_get_timestamp(0, &after));
    EXPECT(restricted.sum == 4 && restricted.safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    EXPECT(before <= restricted.time && restricted.time <= after);
    REFUSED(MPI_T_event_get_timestamp(restricted.instance, &after), INVALID_HANDLE);
    test_hints_of_events(handle);

    pthread_t thread;
    pthread_create(&thread, NULL, raise_pings, NULL);
    raise_pings(NULL);
    pthread_join(thread, NULL);
    EXPECT(safe.sum + restricted.sum == 2006 && safe.sum >= 1002);
    EXPECT(safe.safety == MPI_T_CB_REQUIRE_THREAD_SAFE);

    LISTEN(THREAD_SAFE, NULL, NULL);
    raise_ping(8);
    OK(MPI_T_event_handle_free(handle, &freed, on_free));
    EXPECT(freed == handle && dropped == 2 && !ping.listeners);
    REFUSED(MPI_T_event_handle_free(handle, NULL, NULL), INVALID_HANDLE);
}

static void test_the_end_frees_every_handle(void)
{
    MPI_Count value;
    MPI_T_event_registration registration;
    int index;
    MPI_T_cvar_handle handle = control("wait_spin_us", MPI_COUNT, MPI_T_SCOPE_LOCAL, NULL);
    OK(MPI_T_event_get_index("test_ping", &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_finalize());
    EXPECT(!ping.listeners);
    REFUSED(MPI_T_cvar_read(handle, &value), NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &index));
    REFUSED(MPI_T_cvar_read(handle, &value), INVALID_HANDLE);
    OK(MPI_T_finalize());
}

int main(void)
{
    test_starts_and_ends_nest();
    test_numbers_and_flags();
    test_strings_are_cut_to_fit();
    test_a_tool_sets_up_the_job();
    OK(weft_pvar_add(NULL, "test_ticks", WEFT_PVAR_COUNT, &ticks, "Ticks"));
    OK(weft_pvar_add(NULL, "test_depth", WEFT_PVAR_LEVEL, &depth, "A depth"));
    OK(weft_event_add(NULL, &ping));
    test_each_session_counts_for_itself();
    test_categories();
    test_events();
    MPI_Finalize();
    test_the_end_frees_every_handle();
    return 0;
}
