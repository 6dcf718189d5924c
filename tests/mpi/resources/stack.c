/* No call needs more than 16 KiB of stack. Each group of calls runs on a thread whose stack was
   filled with a pattern, and what is left of the pattern shows how deep it went. */
// run: -n 5 --mca coll_base_attach_after 1
// run: -n 2 --mca single_copy false
// run: -n 3 --mca btl self,tcp --mca coll p2p --mca osc p2p
#include <pthread.h>

#include "mpi/outcome.h"

#define WORLD MPI_COMM_WORLD

enum { LIMIT = 16 << 10, STACK_BYTES = 1 << 20, PATTERN = 0xa5 };
enum { LONG = 40000, DEPTH = 510, MOST_RANKS = 5 };

static int next, previous;
static int given[2 * LONG * MOST_RANKS], taken[2 * LONG * MOST_RANKS], exposed[2 * LONG];
static MPI_Datatype strided;

static void start(void)
{
    start_test(MPI_THREAD_SERIALIZED);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Type_vector(LONG, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    for (int place = 0; place < LENGTH(given); place++)
        given[place] = place;
}

static void messages(void)
{
    for (int round = 0; round < 3; round++) {
        int partner = round ? next : rank, count = round == 2 ? LONG : 1;
        MPI_Datatype type = round == 2 ? MPI_INT : strided;
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Isend(given, count, type, partner, 0, WORLD, &requests[0]);
        MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, statuses);
        MPI_Irecv(taken, count, type, MPI_ANY_SOURCE, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        MPI_Sendrecv_replace(taken, count, type, next, 1, previous, 1, WORLD, statuses);
    }
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(given, 1, strided, next, 2, WORLD);
    MPI_Recv(taken, 1, strided, previous, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void collectives(void)
{
    int counts[MOST_RANKS], offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int each = 0; each < size; each++) {
        counts[each] = 1;
        offsets[each] = each * 2 * LONG * (int)sizeof(int);
        types[each] = strided;
    }
    for (int count = 1; count <= LONG; count *= 34) {
        MPI_Allreduce(given, taken, count, MPI_INT, MPI_SUM, WORLD);
        EXPECT_EQUAL(taken[count - 1], size * (count - 1));
        MPI_Reduce_scatter_block(given, taken, count, MPI_INT, MPI_MAX, WORLD);
        MPI_Scan(given, taken, count, MPI_INT, MPI_SUM, WORLD);
    }
    MPI_Reduce(given, taken, 1, strided, MPI_SUM, 0, WORLD);
    MPI_Bcast(taken, 1, strided, 0, WORLD);
    MPI_Allgather(given, 1, strided, taken, 1, strided, WORLD);
    MPI_Alltoallw(given, counts, offsets, types, taken, counts, offsets, types, WORLD);
    MPI_Request request;
    MPI_Iallreduce(given, taken, 1, strided, MPI_SUM, WORLD, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
}

static void communicators(void)
{
    MPI_Comm made[5];
    int dims[3] = {0};
    MPI_Dims_create(735134400, 3, dims);
    MPI_Comm_dup(WORLD, &made[0]);
    MPI_Comm_split(WORLD, rank % 2, 0, &made[1]);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[2]);
    MPI_Intercomm_create(made[1], 0, WORLD, 1 - rank % 2, 0, &made[3]);
    MPI_Dist_graph_create(WORLD, 1, &rank, &(int){1}, &next, &(int){1}, MPI_INFO_NULL, 1, &made[4]);
    MPI_Neighbor_alltoall(given, 1, strided, taken, 1, strided, made[4]);
    for (int each = 0; each < LENGTH(made); each++)
        MPI_Comm_free(&made[each]);
}

static void access_window(MPI_Win win, int count, MPI_Datatype type)
{
    MPI_Win_fence(0, win);
    MPI_Put(given, count, type, next, 0, count, type, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Accumulate(given, count, type, next, 0, count, type, MPI_SUM, win);
    MPI_Get_accumulate(given, count, type, taken, count, type, next, 0, count, type, MPI_MAX, win);
    MPI_Win_unlock(next, win);
    MPI_Barrier(WORLD);
}

static void windows(void)
{
    MPI_Win win[2];
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &win[0]);
    MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &win[1]);
    for (int each = 0; each < LENGTH(win); each++) {
        access_window(win[each], 1, MPI_INT);
        access_window(win[each], LONG, MPI_INT);
        access_window(win[each], 1, strided);
        EXPECT_EQUAL(taken[2 * LONG - 2], 2 * (2 * LONG - 2));
        MPI_Win_free(&win[each]);
    }
}

/* Each level adds an int after a gap, and puts it first and last in turn. So the type holds the
   even words: those of the odd levels falling, and then those of the even levels rising. */
static MPI_Datatype nested_type(void)
{
    MPI_Datatype type, older;
    MPI_Type_dup(MPI_INT, &type);
    for (int level = 1; level <= DEPTH; level++) {
        int place = 1 - level % 2;
        MPI_Aint offsets[2] = {0};
        MPI_Datatype types[2] = {type, type};
        offsets[place] = 2 * level * (MPI_Aint)sizeof(int);
        types[place] = MPI_INT;
        older = type;
        MPI_Type_create_struct(2, (int[]){1, 1}, offsets, types, &type);
        MPI_Type_free(&older);
    }
    MPI_Type_commit(&type);
    return type;
}

static void deep_datatypes(void)
{
    enum { ITEMS = 10, WORDS = DEPTH + 1, ODD = DEPTH / 2 };
    MPI_Datatype type = nested_type();
    MPI_Sendrecv(given, ITEMS, type, next, 0, taken, ITEMS * WORDS, MPI_INT, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    for (int word = 0; word < ITEMS * WORDS; word++) {
        int place = word % WORDS, level = place < ODD ? DEPTH - 1 - 2 * place : 2 * (place - ODD);
        EXPECT_EQUAL(taken[word], word / WORDS * (2 * DEPTH + 1) + 2 * level);
    }
    MPI_Pack_external("external32", given, 1, type, taken, sizeof taken, &(MPI_Aint){0});
    MPI_Win win;
    memset(exposed, 0, sizeof exposed);
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &win);
    access_window(win, 2, type);
    MPI_Win_free(&win);
    for (int word = 0; word <= 2 * DEPTH; word++)
        EXPECT_EQUAL(exposed[word], word % 2 ? 0 : 2 * word);
    MPI_Type_free(&type);
}

static void errors_and_tools(void)
{
    MPI_Request request;
    MPI_Info info;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(taken, 1, MPI_INT, previous, 0, WORLD, &request);
    MPI_Send(given, 2, MPI_INT, next, 0, WORLD);
    EXPECT_ERROR(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_free(&info);
    MPI_Get_hw_resource_info(&info);
    MPI_Info_free(&info);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_T_cvar_get_num(&(int){0});
    MPI_T_finalize();
}

static void finish(void)
{
    MPI_Type_free(&strided);
    MPI_Finalize();
}

typedef struct group {
    const char *name;
    void (*run)(void);
} group;

static unsigned char *stack;

static void run_painted(const group *calls)
{
    unsigned char *top = __builtin_frame_address(0), *deepest = stack;
    for (volatile unsigned char *byte = stack; byte < top - 1024; byte++)
        *byte = PATTERN;
    calls->run();
    while (*deepest == PATTERN)
        deepest++;
    if (rank == 0 || top - deepest > LIMIT)
        fprintf(stderr, "%s: %td bytes of stack\n", calls->name, top - deepest);
    EXPECT(top - deepest <= LIMIT);
}

#define GROUP(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

static void *run_all(void *unused)
{
    static const group groups[] = {
        GROUP(start),   GROUP(messages),       GROUP(collectives),      GROUP(communicators),
        GROUP(windows), GROUP(deep_datatypes), GROUP(errors_and_tools), GROUP(finish)};
    for (int each = 0; each < LENGTH(groups); each++)
        run_painted(&groups[each]);
    return unused;
}

int main(void)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    return 77; /* a sanitizer adds to every frame */
#endif
    pthread_attr_t attributes;
    pthread_t thread;
    stack = allocate(STACK_BYTES);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    EXPECT(pthread_create(&thread, &attributes, run_all, NULL) == 0);
    return pthread_join(thread, NULL);
}
