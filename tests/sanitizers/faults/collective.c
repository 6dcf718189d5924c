/* A collective call in which one rank runs out of memory fails on all ranks or on none. Each
   allocation of each call is refused in turn, alone and with all later ones. */
// run: -n 3
// run: -n 4 --mca coll ^sm --mca coll_base_attach_after 1000000000 -- plans
#include "fault.h"
#include "harness/expect.h"

enum { LONG_COUNT = 20000, MOST_HELD = 10000 };

static char port[MPI_MAX_PORT_NAME];
static MPI_Comm parent, half, inter, grid;
static MPI_Group everyone, shuffled, our_half, other_half;
static MPI_Info hints;
static int live_copies;
static bool refuses_copy;

static int copy_attribute(MPI_Comm comm, int keyval, void *state, void *in, void *out, int *flag)
{
    (void)comm, (void)keyval, (void)state, (void)in;
    *(void **)out = NULL;
    *flag = 1;
    live_copies += !refuses_copy;
    return refuses_copy ? MPI_ERR_QUOTA : MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    live_copies--;
    return MPI_SUCCESS;
}

static int duplicate(MPI_Comm *made)
{
    return MPI_Comm_dup_with_info(parent, hints, made);
}

static int duplicate_inter(MPI_Comm *made)
{
    return MPI_Comm_dup(inter, made);
}

static int idup_of(MPI_Comm comm, MPI_Comm *made)
{
    MPI_Request request;
    int result = MPI_Comm_idup(comm, made, &request);
    if (result == MPI_SUCCESS && (result = MPI_Wait(&request, MPI_STATUS_IGNORE)) != MPI_SUCCESS)
        MPI_Comm_free(made);
    return result;
}

static int idup(MPI_Comm *made)
{
    return idup_of(parent, made);
}

static int idup_inter(MPI_Comm *made)
{
    return idup_of(inter, made);
}

static int split(MPI_Comm *made)
{
    return MPI_Comm_split(parent, rank == 1 ? MPI_UNDEFINED : rank % 2, -rank, made);
}

static int split_inter(MPI_Comm *made)
{
    return MPI_Comm_split(inter, 0, -rank, made);
}

static int split_type(MPI_Comm *made)
{
    return MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
}

static int create(MPI_Comm *made)
{
    return MPI_Comm_create(parent, shuffled, made);
}

static int create_group(MPI_Comm *made)
{
    return MPI_Comm_create_group(parent, shuffled, 5, made);
}

static int from_group(MPI_Comm *made)
{
    return MPI_Comm_create_from_group(shuffled, "tag", hints, MPI_ERRORS_RETURN, made);
}

static int intercomm(MPI_Comm *made)
{
    return MPI_Intercomm_create(half, 0, parent, rank % 2 == 0, 7, made);
}

static int from_groups(MPI_Comm *made)
{
    return MPI_Intercomm_create_from_groups(our_half, 0, other_half, 0, "tag", hints,
                                            MPI_ERRORS_RETURN, made);
}

static int merge(MPI_Comm *made)
{
    return MPI_Intercomm_merge(inter, rank % 2, made);
}

static int cart(MPI_Comm *made)
{
    return MPI_Cart_create(parent, 1, &size, (int[]){1}, 0, made);
}

static int cart_sub(MPI_Comm *made)
{
    return MPI_Cart_sub(grid, (int[]){1, 0}, made);
}

static int graph(MPI_Comm *made)
{
    return MPI_Graph_create(parent, 2, (int[]){1, 2}, (int[]){1, 0}, 0, made);
}

static int dist_graph(MPI_Comm *made)
{
    int next = (rank + 1) % size;
    return MPI_Dist_graph_create(parent, 1, &rank, (int[]){1}, &next, (int[]){1}, hints, 0, made);
}

static int adjacent(MPI_Comm *made)
{
    return MPI_Dist_graph_create_adjacent(parent, 1, &rank, (int[]){1}, 1, &rank, (int[]){1}, hints,
                                          0, made);
}

static int connect_or_accept(MPI_Comm *made)
{
    return (rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, made);
}

static int allreduce(MPI_Comm *made)
{
    static int numbers[LONG_COUNT];
    (void)made;
    numbers[LONG_COUNT - 1] = 1;
    int result = MPI_Allreduce(MPI_IN_PLACE, numbers, LONG_COUNT, MPI_INT, MPI_SUM, parent);
    EXPECT(result != MPI_SUCCESS || numbers[LONG_COUNT - 1] == size);
    return result;
}

static int ibarrier(MPI_Comm *made)
{
    MPI_Request request;
    (void)made;
    int result = MPI_Ibarrier(parent, &request);
    return result == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : result;
}

static int reduce_scatter(MPI_Comm *made)
{
    static int numbers[4 * LONG_COUNT];
    (void)made;
    return MPI_Reduce_scatter(MPI_IN_PLACE, numbers,
                              (int[]){LONG_COUNT, LONG_COUNT, LONG_COUNT, LONG_COUNT}, MPI_INT,
                              MPI_SUM, parent);
}

/* A persistent collective keeps a plan, so the next collective has to allocate its own. */
static void use_up_spare_plans(void)
{
    static MPI_Request held[MOST_HELD];
    static int count;
    for (int each = 0; each < 2 && count < MOST_HELD; each++)
        MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &held[count++]);
}

static int sum_of(int value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

/* Gives whether the call has failed, which must be so on all ranks or on none. */
static bool expect_one_outcome(int result, MPI_Comm made)
{
    int failures = sum_of(result != MPI_SUCCESS);
    EXPECT(failures == 0 || failures == size);
    EXPECT(failures == 0 || made == MPI_COMM_NULL);
    if (made != MPI_COMM_NULL) {
        EXPECT_EQUAL(MPI_Barrier(made), MPI_SUCCESS);
        MPI_Comm_free(&made);
    }
    return failures > 0;
}

static void refuse_each_allocation(int (*call)(MPI_Comm *made))
{
    int failures = 0;
    /* A root that fails before it has reached the port rightly leaves the other side waiting. */
    for (int round = call == connect_or_accept ? 4 : 0; round < 2 * size; round++) {
        bool is_victim = rank == round / 2, has_refused = true;
        for (long nth = 1; has_refused; nth++) {
            MPI_Comm made = MPI_COMM_NULL;
            use_up_spare_plans();
            if (is_victim)
                fault_refuse_allocations(nth, round % 2 ? INT64_MAX : nth);
            int result = call(&made);
            has_refused = sum_of(fault_end() >= nth && is_victim);
            if (result != MPI_SUCCESS &&
                (is_victim || (call != allreduce && call != ibarrier && call != reduce_scatter)))
                EXPECT_ERROR(result, MPI_ERR_NO_MEM);
            failures += expect_one_outcome(result, made);
        }
    }
    EXPECT(failures > 0);
}

/* The victim uses up its spare requests first. The communicator stays usable. */
static void refuse_the_request(int victim)
{
    static MPI_Request held[MOST_HELD];
    int count = 0;
    for (int round = 0; round < 40; round++) /* so that coll/sm attaches */
        EXPECT_EQUAL(MPI_Barrier(parent), MPI_SUCCESS);
    if (rank == victim) {
        fault_refuse_allocations(1, INT64_MAX);
        while (MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, parent, &held[count]) == MPI_SUCCESS)
            EXPECT(++count < LENGTH(held));
    }
    int result = ibarrier(NULL);
    fault_end();
    EXPECT(expect_one_outcome(result, MPI_COMM_NULL));
    while (count > 0)
        MPI_Request_free(&held[--count]);
    EXPECT_EQUAL(ibarrier(NULL), MPI_SUCCESS);
}

/* On two nodes of two ranks, each leader needs a buffer for a reduce to the last rank. */
static void refuse_a_leaders_buffer(void)
{
    static int ones[LONG_COUNT] = {1}, sums[LONG_COUNT];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int round = 0; round < 12; round++) {
        int victim = round < 4 || round % 2 ? -1 : round / 2 % 2 * 2,
            count = round < 8 ? 1 : LONG_COUNT;
        if (rank == victim)
            fault_refuse_allocations(1, 1);
        int result = MPI_Reduce(ones, sums, count, MPI_INT, MPI_SUM, size - 1, MPI_COMM_WORLD);
        fault_end();
        if (rank == victim || victim < 0)
            EXPECT_ERROR(result, victim < 0 ? MPI_SUCCESS : MPI_ERR_NO_MEM);
        if (rank == size - 1)
            EXPECT(victim < 0 ? sums[0] == size : result != MPI_SUCCESS);
    }
}

static void refuse_a_copy(int (*call)(MPI_Comm *made))
{
    int before = live_copies;
    for (int victim = 0; victim < size; victim++) {
        MPI_Comm made = MPI_COMM_NULL;
        refuses_copy = rank == victim;
        int result = call(&made);
        EXPECT_ERROR(result, MPI_ERR_QUOTA);
        EXPECT(expect_one_outcome(result, made));
        EXPECT_EQUAL(live_copies, before);
    }
    refuses_copy = false;
}

/* The first message to a peer allocates its endpoint. Each rank loses a different allocation. */
static void refuse_in_first_call(int nth)
{
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    fault_refuse_allocations(nth + rank, nth + rank);
    int result = MPI_Comm_dup(MPI_COMM_WORLD, &made);
    fault_end();
    expect_one_outcome(result, made);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void set_up(void)
{
    int keyval, order[] = {1, 0, 2, 3};
    EXPECT(size <= LENGTH(order));
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    MPI_Comm_split(parent, rank % 2, 0, &half);
    intercomm(&inter);
    MPI_Cart_create(parent, 2, (int[]){size, 1}, (int[]){0, 0}, 0, &grid);
    MPI_Comm_group(parent, &everyone);
    MPI_Group_incl(everyone, size, order, &shuffled);
    MPI_Comm_group(inter, &our_half);
    MPI_Comm_remote_group(inter, &other_half);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_assert_no_any_tag", "true");
    MPI_Comm_create_keyval(copy_attribute, delete_attribute, &keyval, NULL);
    MPI_Comm_set_attr(parent, keyval, NULL);
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, parent);
}

int main(int argc, char **argv)
{
    static int (*const calls[])(MPI_Comm *) = {duplicate,
                                               duplicate_inter,
                                               idup,
                                               idup_inter,
                                               split,
                                               split_inter,
                                               split_type,
                                               create,
                                               create_group,
                                               from_group,
                                               intercomm,
                                               from_groups,
                                               merge,
                                               cart,
                                               cart_sub,
                                               graph,
                                               dist_graph,
                                               adjacent,
                                               connect_or_accept};

    if (is_checked())
        return 77; /* which ends the job when it has no memory */
    start_test(MPI_THREAD_SINGLE);
    if (argc > 1 && strcmp(argv[1], "two_nodes") == 0) { /* see tests/multinode/two-names.sh */
        refuse_a_leaders_buffer();
        return MPI_Finalize();
    }
    refuse_in_first_call(argc > 1 ? 9 : 6);
    set_up();
    for (int each = 0; each < LENGTH(calls); each++)
        refuse_each_allocation(calls[each]);
    if (argc > 1) { /* where they go by messages, and no plan is reused */
        refuse_each_allocation(allreduce);
        refuse_each_allocation(ibarrier);
        refuse_each_allocation(reduce_scatter);
    }
    for (int victim = 0; victim < size; victim++)
        refuse_the_request(victim);
    refuse_a_copy(duplicate);
    refuse_a_copy(idup);
    return MPI_Finalize();
}
