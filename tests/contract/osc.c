/* The contract of an osc component, as a plain MPI program: osc NAME [OPERATIONS]. Every rule is
   tried on each kind of window. OPERATIONS is what all ranks together do under contention. */
// run: -n 1 --mca osc sm -- sm
// run: -n 2 --mca osc sm -- sm
// run: -n 5 --mca osc sm -- sm
// run: -n 3 --mca osc sm --mca single_copy false -- sm
// run: -n 1 --mca osc p2p -- p2p
// run: -n 2 --mca osc p2p -- p2p
// run: -n 5 --mca osc p2p -- p2p
// long: -n 2 --timeout 600 --mca osc sm -- sm 1000000
// long: -n 2 --timeout 600 --mca osc p2p -- p2p 1000000
// long: -n 5 --timeout 600 --mca osc sm -- sm 100000
// long: -n 5 --timeout 600 --mca osc p2p -- p2p 100000
#include "osc.h"

int next, previous, flavor, operations = 1200;
MPI_Win win;
long *exposed, given[WORDS];

static MPI_Aint *bases;

static void on_error(MPI_Win *failed, int *code, ...)
{
    (void)failed;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*code, text, &(int){0});
    require(false, "a call failed: %s", text);
}

static int unit_of(int owner)
{
    return flavor != DYNAMIC && owner % 2 ? (int)sizeof(long) : 1;
}

MPI_Aint at(int owner, long word)
{
    return (flavor == DYNAMIC ? bases[owner] : 0) + word * (long)sizeof(long) / unit_of(owner);
}

static void make_window(void)
{
    static long memory[WORDS];
    exposed = memory;
    if (flavor == CREATED)
        MPI_Win_create(memory, sizeof memory, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    else if (flavor == DYNAMIC)
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    else
        (flavor == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
            sizeof memory, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
    if (flavor == DYNAMIC)
        MPI_Win_attach(win, memory, sizeof memory);
    MPI_Aint base;
    MPI_Get_address(exposed, &base);
    MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, MPI_COMM_WORLD);
}

void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    note_progress();
}

static MPI_Group group_of(int member)
{
    MPI_Group all, one;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

void begin(int epoch)
{
    if (epoch <= FENCE_ASSERTED) {
        MPI_Win_fence(epoch == FENCE ? 0 : MPI_MODE_NOPRECEDE, win);
    } else if (epoch <= POST_NOCHECK) {
        MPI_Group origin = group_of(previous), target = group_of(next);
        MPI_Win_post(origin, epoch == POST ? 0 : MPI_MODE_NOCHECK, win);
        if (epoch == POST_NOCHECK)
            meet();
        MPI_Win_start(target, epoch == POST ? 0 : MPI_MODE_NOCHECK, win);
        MPI_Group_free(&origin);
        MPI_Group_free(&target);
    } else {
        meet();
        if (epoch == LOCK)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
        else
            MPI_Win_lock_all(epoch == LOCK_ALL ? 0 : MPI_MODE_NOCHECK, win);
    }
}

void end(int epoch)
{
    note_progress();
    if (epoch <= FENCE_ASSERTED) {
        int promises = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED;
        MPI_Win_fence(epoch == FENCE ? 0 : promises, win);
    } else if (epoch <= POST_NOCHECK) {
        MPI_Win_complete(win);
        for (int over = 0; !over; over |= epoch == POST)
            epoch == POST ? MPI_Win_wait(win) : MPI_Win_test(win, &over);
    } else {
        epoch == LOCK ? MPI_Win_unlock(next, win) : MPI_Win_unlock_all(win);
        meet();
    }
}

static void is_the_named_one(void)
{
    MPI_Info used;
    char name[MPI_MAX_INFO_VAL] = "";
    MPI_Win_get_info(win, &used);
    MPI_Info_get_string(used, "weft_osc", &(int){sizeof name}, name, &(int){0});
    MPI_Info_free(&used);
    require(strcmp(name, component) == 0, "\"%s\" does", name);
}

static void counts_alone(void)
{
    count_with(1);
}

static void counts_in_threads(void)
{
    count_with(THREADS);
}

static void updates_alone(void)
{
    update_with(1);
}

static void updates_in_threads(void)
{
    update_with(THREADS);
}

static const rule contract[] = {
    {"it serves the window", is_the_named_one},
    {"each call moves its data, and no other, in each kind of epoch", data_arrives},
    {"after a flush, everyone sees the data", flush_completes},
    {"one origin's accumulates take effect in order", accumulates_are_ordered},
    {"accumulates are atomic for each element", counts_alone},
    {"accumulates are atomic for each element, among threads too", counts_in_threads},
    {"an exclusive lock keeps all others out", updates_alone},
    {"an exclusive lock keeps all others out, among threads too", updates_in_threads},
    {"locks are granted in the order of asking", locks_are_fair},
    {"shared locks coexist, and a target serves in any call", targets_serve},
    {"any number of accesses may be pending", nothing_is_dropped},
    {"only attached memory is touched", only_attached_memory_is_touched},
};

static void clear_window(void)
{
    meet();
    memset(exposed, 0, WORDS * sizeof(long));
    meet();
}

static void try_flavor(MPI_Errhandler handler)
{
    static const char *const calls[] = {"create", "allocate", "allocate_shared", "create_dynamic"};
    snprintf(circumstances, sizeof circumstances, "in a window of MPI_Win_%s, ", calls[flavor]);
    if (rank == 0)
        printf("MPI_Win_%s:\n", calls[flavor]);
    hold_to(contract[0].text);
    make_window();
    MPI_Win_set_errhandler(win, handler);
    clear_window();
    check_rules(contract, sizeof contract / sizeof *contract, clear_window);
    hold_to("close ends its service");
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || (argc == 3 && (operations = (int)strtol(argv[2], NULL, 10)) < 1))
        return fprintf(stderr, "usage: %s NAME [OPERATIONS]\n", argv[0]), 2;
    framework = "osc";
    component = argv[1];
    int on_node;
    MPI_Comm node;
    MPI_Errhandler handler;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &on_node);
    MPI_Comm_free(&node);
    MPI_Win_create_errhandler(on_error, &handler);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Aint all_bases[size];
    bases = all_bases;
    for (flavor = 0; flavor < FLAVORS; flavor++)
        if (flavor != SHARED || on_node == size)
            try_flavor(handler);
    MPI_Errhandler_free(&handler);
    return MPI_Finalize();
}
