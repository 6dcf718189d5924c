/* Predefined types that are asked for by their properties: Fortran's kinds, and pairs. */
#include <float.h>
#include <stdlib.h>

#include "datatype/layout.h"
#include "object/pool.h"

/* A type without a name. It is made once, and lasts as long as the process. */
typedef struct unnamed {
    SLIST_ENTRY(unnamed) link;
    weft_datatype *type;
    int64_t values[2];
    weft_pair_parts parts;
} unnamed;

static SLIST_HEAD(, unnamed) all_unnamed;

static unnamed *add_unnamed(int combiner)
{
    unnamed *entry = calloc(1, sizeof *entry);
    if (!entry || !(entry->type = weft_datatype_new())) {
        free(entry);
        return NULL;
    }
    entry->type->layout->contents.combiner = combiner;
    weft_object_publish(&entry->type->object);
    SLIST_INSERT_HEAD(&all_unnamed, entry, link);
    return entry;
}

static int hand_out(weft_datatype *found, weft_datatype **type)
{
    weft_retain(&found->object);
    *type = found;
    return WEFT_SUCCESS;
}

/* A Fortran kind, with the decimal digits and the exponent range that it holds. */
typedef struct kind {
    weft_number number;
    int precision, range, bytes;
} kind;

enum { KINDS = 5 };

static const kind integer_kinds[KINDS] = {
    {WEFT_NUMBER_I8, 0, 2, 1},   {WEFT_NUMBER_I16, 0, 4, 2},    {WEFT_NUMBER_I32, 0, 9, 4},
    {WEFT_NUMBER_I64, 0, 18, 8}, {WEFT_NUMBER_I128, 0, 38, 16},
};

static const kind real_kinds[KINDS] = {
    {WEFT_NUMBER_FLOAT, FLT_DIG, -FLT_MIN_10_EXP, 4},
    {WEFT_NUMBER_DOUBLE, DBL_DIG, -DBL_MIN_10_EXP, 8},
    {WEFT_NUMBER_LONG_DOUBLE, LDBL_DIG, -LDBL_MIN_10_EXP, 16},
    {WEFT_NUMBER_QUAD, 33, 4931, 16},
};

static int find_kind(const kind *kinds, int precision, int range, const kind **found)
{
    if (precision == WEFT_UNDEFINED && range == WEFT_UNDEFINED)
        return weft_error(WEFT_ERR_ARG, "a precision or a range is needed, not MPI_UNDEFINED");
    for (*found = kinds; *found < kinds + KINDS && (*found)->bytes; ++*found)
        if (precision <= (*found)->precision && range <= (*found)->range)
            return WEFT_SUCCESS;
    const kind *widest = *found - 1;
    if (range > widest->range)
        return weft_error(WEFT_ERR_ARG, "r is %d, but no Fortran kind has a range over %d", range,
                          widest->range);
    return weft_error(WEFT_ERR_ARG, "p is %d, but no Fortran kind has a precision over %d",
                      precision, widest->precision);
}

static int create_f90(int combiner, weft_family family, int precision, int range,
                      weft_datatype **type)
{
    bool integer = family == WEFT_FAMILY_INTEGER;
    unnamed *entry;
    SLIST_FOREACH (entry, &all_unnamed, link)
        if (entry->type->layout->contents.combiner == combiner && entry->values[0] == precision &&
            entry->values[1] == range)
            return hand_out(entry->type, type);
    const kind *kind;
    WEFT_TRY(find_kind(integer ? integer_kinds : real_kinds, precision, range, &kind));
    entry = add_unnamed(combiner);
    if (!entry)
        return weft_out_of_memory();
    entry->values[0] = precision;
    entry->values[1] = range;
    entry->type->layout->contents.values = entry->values + (integer ? 1 : 0);
    entry->type->layout->contents.value_count = integer ? 1 : 2;
    weft_datatype_define_basic(entry->type, family, kind->number,
                               kind->bytes * (family == WEFT_FAMILY_COMPLEX ? 2 : 1));
    return hand_out(entry->type, type);
}

int weft_type_create_f90_integer(int range, weft_datatype **type)
{
    return create_f90(WEFT_COMBINER_F90_INTEGER, WEFT_FAMILY_INTEGER, WEFT_UNDEFINED, range, type);
}

int weft_type_create_f90_real(int precision, int range, weft_datatype **type)
{
    return create_f90(WEFT_COMBINER_F90_REAL, WEFT_FAMILY_REAL, precision, range, type);
}

int weft_type_create_f90_complex(int precision, int range, weft_datatype **type)
{
    return create_f90(WEFT_COMBINER_F90_COMPLEX, WEFT_FAMILY_COMPLEX, precision, range, type);
}

int weft_type_match_size(int typeclass, int size, weft_datatype **type)
{
    static const int ids[][KINDS + 1] = {
        {WEFT_TYPECLASS_LOGICAL, WEFT_ID_LOGICAL1, WEFT_ID_LOGICAL2, WEFT_ID_LOGICAL4,
         WEFT_ID_LOGICAL8, WEFT_ID_LOGICAL16},
        {WEFT_TYPECLASS_INTEGER, WEFT_ID_INTEGER1, WEFT_ID_INTEGER2, WEFT_ID_INTEGER4,
         WEFT_ID_INTEGER8, WEFT_ID_INTEGER16},
        {WEFT_TYPECLASS_REAL, WEFT_ID_REAL2, WEFT_ID_REAL4, WEFT_ID_REAL8, WEFT_ID_REAL16},
        {WEFT_TYPECLASS_COMPLEX, WEFT_ID_COMPLEX4, WEFT_ID_COMPLEX8, WEFT_ID_COMPLEX16,
         WEFT_ID_COMPLEX32},
    };
    for (size_t row = 0; row < sizeof ids / sizeof *ids; row++) {
        if (ids[row][0] != typeclass)
            continue;
        for (int place = 1; place <= KINDS && ids[row][place]; place++) {
            weft_datatype *named = (weft_datatype *)weft_predefined[ids[row][place]];
            if (named->size == size)
                return hand_out(named, type);
        }
        return weft_error(WEFT_ERR_ARG, "size is %d, but no type of that class has it", size);
    }
    return weft_error(WEFT_ERR_ARG, "typeclass is %d, which is no MPI_TYPECLASS_ value", typeclass);
}

static bool is_pair_of(const weft_datatype *type, const weft_datatype *value,
                       const weft_datatype *index)
{
    const weft_layout *layout = type->layout;
    return layout->family == WEFT_FAMILY_PAIR && layout->shape.types[0] == value &&
           layout->shape.types[1] == index;
}

int weft_type_get_value_index(weft_datatype *value, weft_datatype *index, weft_datatype **pair)
{
    for (int id = WEFT_ID_FLOAT_INT; id <= WEFT_ID_2INTEGER; id++) {
        weft_datatype *named = (weft_datatype *)weft_predefined[id];
        if (named && is_pair_of(named, value, index))
            return hand_out(named, pair);
    }
    unnamed *entry;
    SLIST_FOREACH (entry, &all_unnamed, link)
        if (is_pair_of(entry->type, value, index))
            return hand_out(entry->type, pair);
    const unsigned integers = WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_INTEGER;
    *pair = NULL;
    if (!(value->layout->family & (integers | WEFT_FAMILY_REAL)) ||
        !(index->layout->family & integers))
        return WEFT_SUCCESS;
    entry = add_unnamed(WEFT_COMBINER_VALUE_INDEX);
    if (!entry)
        return weft_out_of_memory();
    weft_datatype_define_pair(entry->type, &entry->parts, value, index);
    entry->type->layout->contents.types = entry->parts.types;
    entry->type->layout->contents.type_count = 2;
    return hand_out(entry->type, pair);
}
