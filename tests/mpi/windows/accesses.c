/* The corners of accesses: odd types, data of unequal sizes, every operator and no target. */
// run: -n 2
// run: -n 2 --mca single_copy false
// run: -n 2 --mca osc p2p
// run: -n 3 --mca osc p2p --mca osc_p2p_max_batches 1
#include <complex.h>

#include "windows.h"

enum { BYTES = 1 << 18 };

static MPI_Win win;
static void *memory;

static void fence(void)
{
    OK(MPI_Win_fence(0, win));
}

static void check_no_target(void)
{
    int value = 5, result = 6;
    MPI_Request requests[2];
    OK(MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, -1, 1, MPI_INT, win));
    OK(MPI_Get(&result, 1, MPI_INT, MPI_PROC_NULL, BYTES, 1, MPI_INT, win));
    OK(MPI_Fetch_and_op(&value, &result, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, win));
    OK(MPI_Compare_and_swap(&value, &rank, &result, MPI_INT, MPI_PROC_NULL, 0, win));
    OK(MPI_Put(NULL, 0, MPI_INT, next, BYTES, 0, MPI_INT, win));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    OK(MPI_Win_lock_all(0, win));
    OK(MPI_Rget(&result, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win, &requests[0]));
    OK(MPI_Raccumulate(NULL, 0, MPI_INT, next, 0, 0, MPI_INT, MPI_SUM, win, &requests[1]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Win_unlock_all(win));
    EXPECT(result == 6 && *(int *)memory == 0);
}

/* As in a message, the receiving side may have room for more. Both lengths are tried. */
static void check_spare_room(void)
{
    static int given[10000], fetched[10002];
    int *words = memory;
    for (int length = 3; length <= 10000; length += 9997) {
        for (int word = 0; word < length; word++)
            given[word] = length + word;
        OK(MPI_Put(given, length, MPI_INT, next, 0, length + 2, MPI_INT, win));
        fence();
        words[length] = fetched[length + 1] = -1;
        fence();
        OK(MPI_Get_accumulate(given, 2, MPI_INT, fetched, length + 2, MPI_INT, next, 0, length + 1,
                              MPI_INT, MPI_SUM, win));
        fence();
        for (int word = 0; word < length; word++)
            EXPECT(fetched[word] == given[word] && words[word] == given[word] << (word < 2));
        EXPECT(fetched[length] == -1 && fetched[length + 1] == -1 && words[length] == -1);
        fence();
        OK(MPI_Get(fetched + 1, length + 1, MPI_INT, next, 4, length - 1, MPI_INT, win));
        fence();
        EXPECT(fetched[1] == 2 * given[1] && fetched[length] == -1);
        fence();
    }
}

static void check_mixed_types(void)
{
    struct record {
        char letter;
        double number;
    } ours[2] = {{'a', 1.5 + rank}, {'b', 2.5}};
    MPI_Aint addresses[2];
    MPI_Datatype fields[] = {MPI_CHAR, MPI_DOUBLE}, absolute, tight, packed;
    OK(MPI_Get_address(&ours[0].letter, &addresses[0]));
    OK(MPI_Get_address(&ours[0].number, &addresses[1]));
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, addresses, fields, &absolute));
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, -8}, fields, &tight));
    OK(MPI_Type_create_resized(tight, -8, 9, &packed));
    OK(MPI_Put(MPI_BOTTOM, 2, committed(&absolute), next, 8, 2, committed(&packed), win));
    fence();
    double second;
    const char *bytes = memory;
    memcpy(&second, bytes + 9, sizeof second);
    EXPECT(*(double *)memory == 1.5 + previous && bytes[8] == 'a');
    EXPECT(second == 2.5 && bytes[17] == 'b' && bytes[18] == 0);
    OK(MPI_Get(MPI_BOTTOM, 1, absolute, next, 17, 1, packed, win));
    fence();
    EXPECT(ours[0].letter == 'b' && ours[0].number == 2.5);
    OK(MPI_Type_free(&absolute));
    OK(MPI_Type_free(&tight));
    OK(MPI_Type_free(&packed));
}

/* More types than a target remembers, each used twice, in one epoch. */
static void check_many_types(void)
{
    enum { TYPES = 100, ROW = TYPES + 2 };
    static const int pair[] = {1, 2};
    MPI_Datatype types[TYPES];
    for (int round = 0; round < 2; round++)
        for (int which = 0; which < TYPES; which++) {
            if (round == 0)
                OK(MPI_Type_vector(2, 1, which + 1, MPI_INT, &types[which]));
            OK(MPI_Accumulate(pair, 2, MPI_INT, next, 4L * ROW * which, 1, committed(&types[which]),
                              MPI_SUM, win));
            if (round == 1)
                OK(MPI_Type_free(&types[which]));
        }
    fence();
    for (int word = 0; word < TYPES * ROW; word++)
        EXPECT_EQUAL(((int *)memory)[word], word % ROW == 0                ? 2
                                            : word % ROW == word / ROW + 1 ? 4
                                                                           : 0);
}

static void check_operators(void)
{
    static const struct {
        MPI_Op op;
        short operand, result;
    } steps[] = {{MPI_REPLACE, 12, 12}, {MPI_SUM, -2, 10}, {MPI_PROD, 3, 30}, {MPI_MAX, 31, 31},
                 {MPI_MIN, 29, 29},     {MPI_BAND, 7, 5},  {MPI_BOR, 9, 13},  {MPI_BXOR, 6, 11},
                 {MPI_NO_OP, 1, 11},    {MPI_LAND, 4, 1},  {MPI_LXOR, 2, 0},  {MPI_LOR, 8, 1}};
    short before[LENGTH(steps)][2];
    for (int step = 0; step < LENGTH(steps); step++) {
        const short *operand = &steps[step].operand;
        OK(MPI_Fetch_and_op(operand, &before[step][0], MPI_SHORT, next, 0, steps[step].op, win));
        OK(MPI_Get_accumulate(operand, 1, MPI_SHORT, &before[step][1], 1, MPI_SHORT, next, 3, 1,
                              MPI_SHORT, steps[step].op, win));
    }
    fence();
    for (int step = 1; step < LENGTH(steps); step++)
        EXPECT(before[step][0] == steps[step - 1].result && before[step][1] == before[step][0]);
    EXPECT_EQUAL(*(short *)memory, 1);
}

static void check_wide_and_narrow_elements(void)
{
    long double complex factors[] = {2 + I, 3 * I}, before;
    float tenth = 0.1F;
    bool truth = true, falsehood = false, was = true;
    MPI_Datatype real;
    for (int digits = 0; digits < rank; digits++) /* so that the ranks number it differently */
        OK(MPI_Type_create_f90_integer(digits, &real));
    OK(MPI_Type_create_f90_real(5, MPI_UNDEFINED, &real));
    OK(MPI_Accumulate(factors, 1, MPI_C_LONG_DOUBLE_COMPLEX, next, 0, 1, MPI_C_LONG_DOUBLE_COMPLEX,
                      MPI_SUM, win));
    OK(MPI_Fetch_and_op(factors + 1, &before, MPI_C_LONG_DOUBLE_COMPLEX, next, 0, MPI_PROD, win));
    OK(MPI_Accumulate(&tenth, 1, real, next, 32, 1, real, MPI_SUM, win));
    OK(MPI_Accumulate(&tenth, 1, real, next, 32, 1, real, MPI_SUM, win));
    OK(MPI_Compare_and_swap(&truth, &falsehood, &was, MPI_C_BOOL, next, 36, win));
    fence();
    EXPECT(before == factors[0] && *(long double complex *)memory == 6 * I - 3);
    EXPECT(((float *)memory)[8] == 2 * tenth && ((bool *)memory)[36] && !was);
}

/* Pairs have holes, and enough of them fill several of any component's pieces. */
static void check_pairs(void)
{
    enum { PAIRS = 7000 };
    static struct pair {
        short value, hole;
        int index;
    } given[PAIRS], before[PAIRS];
    struct pair *pairs = memory;
    for (int place = 0; place < PAIRS; place++) {
        pairs[place] = (struct pair){1, 77, place % 2 * 10};
        given[place] = (struct pair){(short)(place % 3), 88, 5};
        before[place].hole = 99;
    }
    fence();
    OK(MPI_Fetch_and_op(given, before, MPI_SHORT_INT, next, 0, MPI_MAXLOC, win));
    OK(MPI_Get_accumulate(given + 1, PAIRS - 1, MPI_SHORT_INT, before + 1, PAIRS - 1, MPI_SHORT_INT,
                          next, 8, PAIRS - 1, MPI_SHORT_INT, MPI_MAXLOC, win));
    fence();
    for (int place = 0; place < PAIRS; place++) {
        int old = place % 2 * 10;
        bool replaced = place % 3 == 2 || (place % 3 == 1 && old > 5);
        EXPECT(before[place].value == 1 && before[place].index == old && before[place].hole == 99);
        EXPECT(pairs[place].value == 1 + (place % 3 == 2) && pairs[place].hole == 77);
        EXPECT_EQUAL(pairs[place].index, replaced ? 5 : old);
    }
}

/* All ranks expose to all and access all, in epochs that follow with nothing between them. */
static void check_whole_groups(void)
{
    MPI_Group all;
    OK(MPI_Win_get_group(win, &all));
    for (int round = 1; round <= 20; round++) {
        OK(MPI_Win_post(all, round % 2 ? MPI_MODE_NOSTORE : 0, win));
        OK(MPI_Win_start(all, 0, win));
        for (int target = 0; target < size; target++)
            OK(MPI_Accumulate(&round, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win));
        OK(MPI_Win_complete(win));
        OK(MPI_Win_wait(win));
        EXPECT_EQUAL(*(int *)memory, size * round * (round + 1) / 2);
    }
    OK(MPI_Group_free(&all));
}

int main(void)
{
    static void (*const checks[])(void) = {
        check_no_target, check_spare_room,   check_mixed_types,
        check_operators, check_many_types,   check_wide_and_narrow_elements,
        check_pairs,     check_whole_groups,
    };
    start_in_ring();
    for (int created = 0; created < 2; created++)
        for (int which = 0; which < LENGTH(checks); which++) {
            window tested = open_window(created, BYTES);
            win = tested.win;
            memory = tested.memory;
            fence();
            checks[which]();
            close_window(&tested);
        }
    return MPI_Finalize();
}
