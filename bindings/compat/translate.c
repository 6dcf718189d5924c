/* Translations between an ABI's numbers and the core's that are more than a look-up. */
#include "wrapper.h"

int translate_copy(scratch_space *scratch, const int **array, int64_t length,
                   translation *translate)
{
    if (length <= 0)
        return WEFT_SUCCESS;
    int *copy = scratch_take(scratch, length, sizeof *copy);
    if (!copy)
        return WEFT_ERR_NO_MEM;
    for (int64_t place = 0; place < length; place++)
        copy[place] = translate((*array)[place]);
    *array = copy;
    return WEFT_SUCCESS;
}

void translate_in_place(int *array, int64_t length, translation *translate)
{
    for (int64_t place = 0; array && place < length; place++)
        array[place] = translate(array[place]);
}

/* A callback may return any number, and gets it back unchanged if the translation would overflow.
 */
static int move_code(int code, int from, int to)
{
    int moved;
    return __builtin_add_overflow(code - from, to, &moved) ? code : moved;
}

int error_to_core(int code)
{
    return code >= MPI_ERR_LASTCODE ? move_code(code, MPI_ERR_LASTCODE, WEFT_ERR_LASTCODE)
                                    : named_error_to_core(code);
}

int error_from_core(int code)
{
    return code >= WEFT_ERR_LASTCODE ? move_code(code, WEFT_ERR_LASTCODE, MPI_ERR_LASTCODE)
                                     : named_error_from_core(code);
}

/* The program gets a pointer, so each of the core's values needs static storage. */
static void *lasting(int *place, int value)
{
    if (*place != value) /* another thread may be reading it */
        *place = value;
    return place;
}

void abi_give_attribute(int keyval, void **value)
{
    static int host, io, last_code, flavors[4], models[2];
    const int *ours = *value;
    if (keyval == WEFT_HOST || keyval == WEFT_IO)
        *value = lasting(keyval == WEFT_HOST ? &host : &io, rank_from_core(*ours));
    else if (keyval == WEFT_LASTUSEDCODE)
        *value = lasting(&last_code, error_from_core(*ours));
    else if (keyval == WEFT_WIN_CREATE_FLAVOR)
        *value = lasting(&flavors[*ours - WEFT_WIN_FLAVOR_CREATE], flavor_from_core(*ours));
    else if (keyval == WEFT_WIN_MODEL)
        *value = lasting(&models[*ours - WEFT_WIN_UNIFIED], model_from_core(*ours));
}

void abi_give_contents(weft_datatype *type, int *integers)
{
    int64_t count, ignored;
    int combiner;
    weft_type_get_envelope(type, &count, &ignored, &ignored, &ignored, &combiner, true);
    if (combiner != WEFT_COMBINER_SUBARRAY && combiner != WEFT_COMBINER_DARRAY)
        return;
    int *order = &integers[count - 1];
    *order = order_from_core(*order);
    if (combiner == WEFT_COMBINER_DARRAY) {
        /* Before the order come the distributions, their arguments and the grid. */
        int64_t dimensions = integers[2];
        translate_in_place(order - 3 * dimensions, dimensions, distribution_from_core);
        translate_in_place(order - 2 * dimensions, dimensions, darg_from_core);
    }
}
