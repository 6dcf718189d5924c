/* The rules of osc about where data goes, and when. */
#include "osc.h"

enum { CONTIGUOUS, STRIDED, BACKWARDS, SHUFFLED, SHAPES };
enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, CALLS };

static long fetched[WORDS];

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
                exposed[there] -=
                    initial(previous, here) * 3 - (call == PUT) * initial(rank, there);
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

void data_arrives(void)
{
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        for (int length = 1; length <= 2500; length *= 50)
            move_slices(epoch, length);
    move_slices(flavor % 2 ? FENCE : LOCK_ALL, LONGEST);
}

/* The news travels by another way than the data: a third rank looks, where there is one. */
void flush_completes(void)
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

void nothing_is_dropped(void)
{
    enum { PUTS = 100000 };
    int count = flavor == ALLOCATED ? PUTS : PUTS / 50;
    if (operations < 10) /* an emulated machine takes a millisecond for each put */
        count /= 20;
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
void only_attached_memory_is_touched(void)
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
