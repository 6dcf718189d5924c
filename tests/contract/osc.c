/* The contract of an osc component, as a plain MPI program: osc NAME [OPERATIONS]. Every rule is
   tried on each kind of window. OPERATIONS is what all ranks together do under contention. */
// run: -n 1 --mca osc sm -- sm
// run: -n 2 --mca osc sm -- sm
// run: -n 5 --mca osc sm -- sm
// run: -n 3 --mca osc sm --mca single_copy false -- sm
// run: -n 1 --mca osc p2p -- p2p
// run: -n 2 --mca osc p2p -- p2p
// run: -n 5 --mca osc p2p -- p2p
// long: -n 2 --mca osc sm -- sm 1000000
// long: -n 2 --mca osc p2p -- p2p 1000000
// long: -n 5 --mca osc sm -- sm 100000
// long: -n 5 --mca osc p2p -- p2p 100000
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST = 20000, SLICES = 16, WORDS = SLICES * 2 * LONGEST, THREADS = 3 };
enum { CREATED, ALLOCATED, SHARED, DYNAMIC, FLAVORS };
enum { FENCE, FENCE_ASSERTED, POST, POST_NOCHECK, LOCK, LOCK_ALL, LOCK_ALL_NOCHECK, EPOCHS };
enum { CONTIGUOUS, STRIDED, BACKWARDS, SHUFFLED, SHAPES };
enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, CALLS };

static int rank, size, next, previous, flavor, operations = 1200;
static const char *component;
static char verdict[300]; /* the start of the message about the present rule */
static MPI_Win win;
static MPI_Aint *bases;
static long *exposed, given[WORDS], fetched[WORDS];

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s%s\n", verdict, otherwise);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void require_equal(long found, long wanted, const char *what)
{
    char detail[200];
    if (found != wanted)
        snprintf(detail, sizeof detail, "%s is %ld, and should be %ld", what, found, wanted);
    require(found == wanted, detail);
}

static void on_error(MPI_Win *failed, int *code, ...)
{
    (void)failed;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*code, text, &(int){0});
    require(false, text);
}

static void on_alarm(int number)
{
    (void)number;
    static const char stuck[] = "it is stuck\n";
    _exit(write(2, verdict, strlen(verdict)) < 0 || write(2, stuck, sizeof stuck - 1) < 0 ? 2 : 1);
}

static int unit_of(int owner)
{
    return flavor != DYNAMIC && owner % 2 ? (int)sizeof(long) : 1;
}

static MPI_Aint at(int owner, long word)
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

static void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static MPI_Group group_of(int member)
{
    MPI_Group all, one;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

/* Each rank may then access the next. Only the epoch itself keeps it from coming too early. */
static void begin(int epoch)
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

static void end(int epoch)
{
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

/* Where one of `length` words lies in a slice of twice as many. No length is a multiple of 7. */
static int place(int shape, int word, int length)
{
    return shape == CONTIGUOUS  ? word + 1
           : shape == STRIDED   ? 2 * word
           : shape == BACKWARDS ? 2 * (length - word) - 1
                                : (7 * word + 3) % length + length;
}

/* `count` items of `type`, from `first` words into a slice. */
typedef struct data {
    int first, count;
    MPI_Datatype type;
} data;

static data data_of(int shape, int length)
{
    static int places[LONGEST];
    data made = {.first = shape == SHUFFLED ? 0 : place(shape, 0, length), .count = 1};
    if (shape == CONTIGUOUS)
        return (data){made.first, length, MPI_LONG};
    for (int word = 0; word < length; word++)
        places[word] = place(shape, word, length);
    if (shape == STRIDED)
        MPI_Type_create_resized(MPI_LONG, 0, 2 * sizeof(long), &made.type), made.count = length;
    else if (shape == BACKWARDS)
        MPI_Type_vector(length, 1, -2, MPI_LONG, &made.type);
    else
        MPI_Type_create_indexed_block(length, 1, places, MPI_LONG, &made.type);
    MPI_Type_commit(&made.type);
    return made;
}

/* With `request`, it is the request form of the call. The types are freed at once. */
static void start_call(int call, long slice, data ours, data theirs, MPI_Request *request)
{
#define ORIGIN given + slice + ours.first, ours.count, ours.type
#define RESULT fetched + slice + ours.first, ours.count, ours.type
#define TARGET next, at(next, slice + theirs.first), theirs.count, theirs.type
    if (call == PUT)
        request ? MPI_Rput(ORIGIN, TARGET, win, request) : MPI_Put(ORIGIN, TARGET, win);
    else if (call == GET)
        request ? MPI_Rget(RESULT, TARGET, win, request) : MPI_Get(RESULT, TARGET, win);
    else if (call == ACCUMULATE)
        request ? MPI_Raccumulate(ORIGIN, TARGET, MPI_SUM, win, request)
                : MPI_Accumulate(ORIGIN, TARGET, MPI_SUM, win);
    else
        request ? MPI_Rget_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, win, request)
                : MPI_Get_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, win);
    if (ours.type != MPI_LONG)
        MPI_Type_free(&ours.type);
    if (theirs.type != MPI_LONG)
        MPI_Type_free(&theirs.type);
}

static long initial(int owner, long word)
{
    return word * size + owner + 1;
}

/* Takes out of a buffer what the calls should have done to it, and requires that to be all. */
static void check_slices(int epoch, int length, bool of_window)
{
    for (int slice = 0; slice < SLICES; slice++) {
        int call = slice / SHAPES;
        for (int word = 0; word < length; word++) {
            long here = 2L * length * slice + place((slice + epoch) % SHAPES, word, length);
            long there = 2L * length * slice + place(slice % SHAPES, word, length);
            if (!of_window && (call == GET || call == GET_ACCUMULATE))
                fetched[here] -= initial(next, there);
            else if (of_window && call != GET)
                exposed[there] -= initial(previous, here) * 3 - (call == PUT) * initial(rank, there);
        }
    }
    for (long word = 0; word < 2L * length * SLICES; word++)
        require_equal(of_window ? exposed[word] - initial(rank, word) : fetched[word], 0,
                      of_window ? "the error of a word at the target" : "a fetched word's error");
}

static void move_slices(int epoch, int length)
{
    bool with_requests = epoch == LOCK_ALL;
    MPI_Request requests[SLICES];
    for (long word = 0; word < 2L * length * SLICES; word++)
        exposed[word] = initial(rank, word), given[word] = 3 * exposed[word], fetched[word] = 0;
    begin(epoch);
    for (int slice = 0; slice < SLICES; slice++)
        start_call(slice / SHAPES, 2L * length * slice, data_of((slice + epoch) % SHAPES, length),
                   data_of(slice % SHAPES, length), with_requests ? &requests[slice] : NULL);
    if (epoch >= LOCK_ALL) {
        with_requests ? MPI_Waitall(SLICES, requests, MPI_STATUSES_IGNORE)
                      : MPI_Win_flush_local_all(win);
        memset(given, 0, sizeof(long) * 2 * (size_t)length * SLICES);
        check_slices(epoch, length, false);
    }
    end(epoch);
    if (epoch < LOCK_ALL)
        check_slices(epoch, length, false);
    check_slices(epoch, length, true);
}

static void data_arrives(void)
{
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        for (int length = 1; length <= 2500; length *= 50)
            move_slices(epoch, length);
    move_slices(flavor % 2 ? FENCE : LOCK_ALL, LONGEST);
}

/* The news travels by another way than the data: a third rank looks, where there is one. */
static void flush_completes(void)
{
    int witness = (next + 1) % size, informant = (previous + size - 1) % size;
    begin(LOCK_ALL);
    for (int length = 1; length <= LONGEST; length *= 11) {
        for (int word = 0; word < length; word++)
            given[word] = length;
        MPI_Put(given, length, MPI_LONG, next, at(next, length), length, MPI_LONG, win);
        length % 3 == 1 ? MPI_Win_flush(next, win) : MPI_Win_flush_all(win);
        MPI_Sendrecv(NULL, 0, MPI_INT, witness, 0, NULL, 0, MPI_INT, informant, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Get(fetched, 1, MPI_LONG, previous, at(previous, 2 * length - 1), 1, MPI_LONG, win);
        MPI_Win_flush_local(previous, win);
        require_equal(fetched[0], length, "the last word of a flushed put");
    }
    end(LOCK_ALL);
}

static void accumulates_are_ordered(void)
{
    enum { ROUNDS = 12, LENGTH = 5000, LAST = LENGTH - 1 };
    long values[ROUNDS][2], seen[ROUNDS][3];
    for (int word = 0; word < LENGTH; word++)
        given[word] = 1;
    begin(LOCK);
    for (int round = 0; round < ROUNDS; round++) {
        long *value = values[round];
        value[0] = 10L * round, value[1] = value[0] + 1;
        MPI_Accumulate(value, 1, MPI_LONG, next, at(next, LAST), 1, MPI_LONG, MPI_REPLACE, win);
        MPI_Accumulate(given, LENGTH, MPI_LONG, next, at(next, 0), LENGTH, MPI_LONG, MPI_SUM, win);
        MPI_Compare_and_swap(given, value, &seen[round][0], MPI_LONG, next, at(next, LAST), win);
        MPI_Compare_and_swap(given, value + 1, &seen[round][1], MPI_LONG, next, at(next, LAST), win);
        MPI_Fetch_and_op(NULL, &seen[round][2], MPI_LONG, next, at(next, LAST), MPI_NO_OP, win);
    }
    end(LOCK);
    for (int round = 0; round < ROUNDS; round++)
        for (int step = 0; step < 3; step++)
            require_equal(seen[round][step], step < 2 ? values[round][1] : 1, "a fetched word");
}

typedef struct worker {
    pthread_t thread;
    int number, rounds;
    long sum;
} worker;

/* Gives the sum of the workers' sums on all ranks, and their rounds in `total`. */
static long contend(void *(*work)(void *), int threads, long *total)
{
    worker workers[THREADS];
    long sum = 0;
    int rounds = (operations + size * threads - 1) / (size * threads);
    for (int number = threads - 1; number >= 0; number--) {
        workers[number] = (worker){.number = number, .rounds = rounds};
        if (number)
            require(!pthread_create(&workers[number].thread, NULL, work, &workers[number]),
                    "a thread did not start");
    }
    work(workers);
    for (int number = 0; number < threads; number++) {
        if (number)
            pthread_join(workers[number].thread, NULL);
        sum += workers[number].sum;
    }
    *total = (long)rounds * threads * size;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

/* Each round adds one to a counter, by one of three calls, and sums the values that it found. */
static void *draw_tickets(void *argument)
{
    enum { LENGTH = 2100, COUNTER = LENGTH - 1 };
    static const long addends[LENGTH] = {[COUNTER] = 1};
    worker *self = argument;
    long found[LENGTH] = {0}, *ticket = &found[COUNTER];
    for (int round = 0; round < self->rounds; round++, self->sum += *ticket) {
        if (round % 32 == 0)
            MPI_Get_accumulate(addends, LENGTH, MPI_LONG, found, LENGTH, MPI_LONG, 0, at(0, 0),
                               LENGTH, MPI_LONG, MPI_SUM, win);
        else if (round % 8)
            MPI_Fetch_and_op(addends + COUNTER, ticket, MPI_LONG, 0, at(0, COUNTER), MPI_SUM, win);
        else
            for (long guess = -1, wish; guess != *ticket; MPI_Win_flush(0, win)) {
                guess = *ticket, wish = guess + 1;
                MPI_Compare_and_swap(&wish, &guess, ticket, MPI_LONG, 0, at(0, COUNTER), win);
            }
        MPI_Win_flush(0, win);
    }
    return NULL;
}

static void count_with(int threads)
{
    long total;
    begin(LOCK_ALL);
    long sum = contend(draw_tickets, threads, &total);
    end(LOCK_ALL);
    require_equal(sum, total * (total - 1) / 2, "the sum of the values that a counter gave");
}

/* A process holds a rank's lock only once, so its threads take turns at each target. */
static void *update_pairs(void *argument)
{
    static pthread_mutex_t turns[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    worker *self = argument;
    int target = self->number % 2 % size;
    for (int round = 0; round < self->rounds + self->rounds / 4; round++) {
        bool writes = round % 5 != 4;
        long pair[2];
        pthread_mutex_lock(&turns[target]);
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win);
        MPI_Get(pair, 2, MPI_LONG, target, at(target, 0), 2, MPI_LONG, win);
        MPI_Win_flush(target, win);
        require_equal(pair[1], pair[0], "the second of two words that only change together");
        for (int word = 0; writes && word < 2; word++) {
            pair[word]++;
            MPI_Put(&pair[word], 1, MPI_LONG, target, at(target, word), 1, MPI_LONG, win);
        }
        MPI_Win_unlock(target, win);
        pthread_mutex_unlock(&turns[target]);
    }
    return NULL;
}

static void update_with(int threads)
{
    long total, sum;
    contend(update_pairs, threads, &total);
    MPI_Allreduce(exposed, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    require_equal(sum, total, "the number of updates that took effect");
}

/* Ranks 0 and 2 pass a shared lock between them. Each lets go only once the other has it, or seems
   to be kept waiting. So rank 1 gets its exclusive lock only if later readers queue behind it. */
static void locks_are_fair(void)
{
    long written = 0, heard = 0;
    if (size < 3 || rank > 2)
        return;
    if (rank)
        MPI_Recv(&heard, 1, MPI_LONG, rank == 1 ? 2 : 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(&size, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
    }
    for (bool first = true; rank != 1 && !written && !heard; first = false) {
        MPI_Request news = MPI_REQUEST_NULL;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(&written, 1, MPI_LONG, 0, at(0, 0), 1, MPI_LONG, win);
        MPI_Win_flush(0, win);
        MPI_Send(&written, 1, MPI_LONG, 2 - rank, 0, MPI_COMM_WORLD);
        if (first && rank == 2)
            MPI_Send(&written, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        if (!written)
            MPI_Irecv(&heard, 1, MPI_LONG, 2 - rank, 0, MPI_COMM_WORLD, &news);
        int has_it = 0;
        for (double limit = MPI_Wtime() + 0.03; !has_it && MPI_Wtime() < limit;)
            MPI_Test(&news, &has_it, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, win);
        MPI_Wait(&news, MPI_STATUS_IGNORE);
    }
}

static void targets_serve(void)
{
    begin(LOCK_ALL);
    meet();
    for (long word = 0; word < 2; word++) {
        MPI_Accumulate(&size, 1, MPI_INT, next, at(next, word), 1, MPI_INT, MPI_REPLACE, win);
        MPI_Win_flush(next, win);
        while (!*(volatile long *)&exposed[word])
            word ? MPI_Iprobe(0, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE)
                 : MPI_Win_sync(win);
    }
    end(LOCK_ALL);
}

static void nothing_is_dropped(void)
{
    enum { PUTS = 100000 };
    int count = flavor == ALLOCATED ? PUTS : PUTS / 50;
    begin(FENCE_ASSERTED);
    for (int word = 0; word < count; word++) {
        given[word] = initial(rank, word);
        MPI_Put(&given[word], 1, MPI_LONG, next, at(next, word), 1, MPI_LONG, win);
    }
    end(FENCE_ASSERTED);
    for (int word = 0; word < count; word++)
        require_equal(exposed[word], initial(previous, word), "a word that was put");
}

/* Every other word becomes a region of its own. */
static void only_attached_memory_is_touched(void)
{
    enum { REGIONS = 5000 };
    if (flavor != DYNAMIC)
        return;
    MPI_Win_detach(win, exposed);
    for (int region = 0; region < REGIONS; region++) {
        given[region] = region + 1;
        MPI_Win_attach(win, &exposed[place(SHUFFLED, region, REGIONS) * 2 % (2 * REGIONS)], 8);
    }
    data all = data_of(STRIDED, REGIONS);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    begin(LOCK_ALL);
    for (int count = 2; count <= REGIONS; count *= 50) {
        int class, code = MPI_Put(given, count, MPI_LONG, next, at(next, 0), count, MPI_LONG, win);
        MPI_Error_class(code ? code : MPI_Win_flush(next, win), &class);
        require_equal(class, MPI_ERR_RMA_RANGE, "the error class of a put across a gap");
    }
    MPI_Accumulate(given, REGIONS, MPI_LONG, next, at(next, 0), REGIONS, all.type, MPI_SUM, win);
    end(LOCK_ALL);
    MPI_Type_free(&all.type);
    for (int word = 0; word < 2 * REGIONS; word++)
        require_equal(exposed[word], word % 2 ? 0 : word / 2 + 1, "a word in or between regions");
}

static void is_the_named_one(void)
{
    MPI_Info used;
    char name[MPI_MAX_INFO_VAL] = "";
    MPI_Win_get_info(win, &used);
    MPI_Info_get_string(used, "weft_osc", &(int){sizeof name}, name, &(int){0});
    MPI_Info_free(&used);
    require(strcmp(name, component) == 0, "another component does");
}

static const struct rule {
    const char *text;
    void (*check)(void);
    void (*check_with)(int threads);
} rules[] = {
    {"the component serves the window", .check = is_the_named_one},
    {"each call moves its data, and no other, in each kind of epoch", .check = data_arrives},
    {"after a flush, everyone sees the data", .check = flush_completes},
    {"one origin's accumulates take effect in order", .check = accumulates_are_ordered},
    {"accumulates are atomic for each element", .check_with = count_with},
    {"an exclusive lock keeps all others out", .check_with = update_with},
    {"locks are granted in the order of asking", .check = locks_are_fair},
    {"shared locks coexist, and a target serves in any call", .check = targets_serve},
    {"any number of accesses may be pending", .check = nothing_is_dropped},
    {"only attached memory is touched", .check = only_attached_memory_is_touched},
};

static void try_rule(const struct rule *rule, int threads)
{
    static const char *const calls[] = {"create", "allocate", "allocate_shared", "create_dynamic"};
    snprintf(verdict, sizeof verdict,
             "osc/%s breaks the rule \"%s\": on rank %d of %d%s, in a window of MPI_Win_%s, ",
             component, rule->text, rank, size, threads > 1 ? " with threads" : "", calls[flavor]);
    alarm(60 + (unsigned)operations / 2000);
    memset(exposed, 0, WORDS * sizeof(long));
    meet();
    rule->check ? rule->check() : rule->check_with(threads);
    meet();
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || (argc == 3 && (operations = (int)strtol(argv[2], NULL, 10)) < 1))
        return fprintf(stderr, "usage: %s NAME [OPERATIONS]\n", argv[0]), 2;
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
    signal(SIGALRM, on_alarm);
    for (flavor = 0; flavor < FLAVORS; flavor++) {
        if (flavor == SHARED && on_node < size)
            continue;
        make_window();
        MPI_Win_set_errhandler(win, handler);
        for (const struct rule *rule = rules; rule < rules + sizeof rules / sizeof *rules; rule++)
            for (int threads = 1; threads <= (rule->check ? 1 : THREADS); threads += THREADS - 1)
                try_rule(rule, threads);
        MPI_Win_free(&win);
    }
    MPI_Errhandler_free(&handler);
    return MPI_Finalize();
}
