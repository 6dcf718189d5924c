/* MPI_Dims_create: the factors whose largest and smallest are nearest to each other. */
#include "mpi/topo/topology.h"

#include <limits.h>
#include <string.h>
#include <weft/util.h>

enum { MAX_DIVISORS = 1600, MAX_FACTORS = 31 }; /* enough for any int */

typedef struct search {
    int divisors[MAX_DIVISORS], divisor_count; /* ascending */
    int count;
    int trial[MAX_FACTORS], best[MAX_FACTORS]; /* descending */
    int best_spread;
} search;

static void list_divisors(search *state, int number)
{
    int count = 0;
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            state->divisors[count++] = divisor;
    for (int low = count - 1; low >= 0; low--)
        if (number / state->divisors[low] != state->divisors[low])
            state->divisors[count++] = number / state->divisors[low];
    state->divisor_count = count;
}

/* Stops growing once it is past every int. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    while (exponent-- > 0 && result <= INT_MAX)
        result *= base;
    return result;
}

/* Among equal spreads the one with the largest factors at its ends wins, and then the first. A
   trial that can still win has no factor below `min`. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_FACTORS deep
static void try_factors(search *state, int index, int rest)
{
    if (index == state->count) {
        state->best_spread = state->trial[0] - state->trial[index - 1];
        memcpy(state->best, state->trial, sizeof state->best);
        return;
    }
    int later = state->count - index - 1, limit = index > 0 ? state->trial[index - 1] : rest;
    for (int each = 0; each < state->divisor_count && state->divisors[each] <= limit; each++) {
        int factor = state->trial[index] = state->divisors[each];
        if (rest % factor != 0 || power(factor, later + 1) < rest)
            continue;
        int64_t min =
            (int64_t)state->trial[0] - state->best_spread + (state->trial[0] == state->best[0]);
        if (min > 1 && power(min, later) > rest / factor)
            return;
        if (factor < min)
            continue;
        try_factors(state, index + 1, rest / factor);
    }
}

int weft_dims_create(int nodes, int dimensions, int *extents)
{
    if (nodes <= 0)
        return weft_error(WEFT_ERR_ARG, "nnodes is %d, but must be positive", nodes);
    if (dimensions < 0)
        return weft_error(WEFT_ERR_DIMS, "ndims is %d", dimensions);
    int rest = nodes, open = 0;
    for (int each = 0; each < dimensions; each++) {
        if (extents[each] < 0 || (extents[each] > 0 && rest % extents[each] != 0))
            return weft_error(WEFT_ERR_DIMS, "dims[%d] is %d, which cannot divide %d nodes", each,
                              extents[each], rest);
        if (extents[each] == 0)
            open++;
        else
            rest /= extents[each];
    }
    if (open == 0)
        return rest == 1 ? WEFT_SUCCESS
                         : weft_error(WEFT_ERR_DIMS, "the dimensions multiply to %d, not to %d",
                                      nodes / rest, nodes);
    search state = {.count = (int)weft_min(open, MAX_FACTORS), .best_spread = INT_MAX};
    list_divisors(&state, rest);
    try_factors(&state, 0, rest);
    for (int each = 0, given = 0; each < dimensions; each++)
        if (extents[each] == 0)
            extents[each] = given < state.count ? state.best[given++] : 1;
    return WEFT_SUCCESS;
}
