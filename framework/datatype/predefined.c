/* The named datatypes. Fortran's have the sizes that gfortran and flang give by default. */
#include "datatype/layout.h"
#include "object/pool.h"
#include <weft/util.h>

_Static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4, "the table is for 64-bit Linux");

typedef struct basic_row {
    const char *name;
    int id;
    weft_family family;
    weft_number number;
    int external_bytes;
} basic_row;

#define BASIC(type, group, bits, external)                                                         \
    {                                                                                              \
        "MPI_" #type, WEFT_ID_##type, WEFT_FAMILY_##group, WEFT_NUMBER_##bits, external            \
    }

static const basic_row basic_rows[] = {
    BASIC(PACKED, OTHER, U8, 1),
    BASIC(BYTE, BYTE, U8, 1),
#ifdef __CHAR_UNSIGNED__ /* The standard has no operators for MPI_CHAR, but programs use them. */
    BASIC(CHAR, C_INTEGER, U8, 1),
#else
    BASIC(CHAR, C_INTEGER, I8, 1),
#endif
    BASIC(WCHAR, OTHER, U32, 2),
    BASIC(SIGNED_CHAR, C_INTEGER, I8, 1),
    BASIC(SHORT, C_INTEGER, I16, 2),
    BASIC(INT, C_INTEGER, I32, 4),
    BASIC(LONG, C_INTEGER, I64, 4),
    BASIC(LONG_LONG_INT, C_INTEGER, I64, 8),
    BASIC(UNSIGNED_CHAR, C_INTEGER, U8, 1),
    BASIC(UNSIGNED_SHORT, C_INTEGER, U16, 2),
    BASIC(UNSIGNED, C_INTEGER, U32, 4),
    BASIC(UNSIGNED_LONG, C_INTEGER, U64, 4),
    BASIC(UNSIGNED_LONG_LONG, C_INTEGER, U64, 8),
    BASIC(INT8_T, C_INTEGER, I8, 1),
    BASIC(INT16_T, C_INTEGER, I16, 2),
    BASIC(INT32_T, C_INTEGER, I32, 4),
    BASIC(INT64_T, C_INTEGER, I64, 8),
    BASIC(UINT8_T, C_INTEGER, U8, 1),
    BASIC(UINT16_T, C_INTEGER, U16, 2),
    BASIC(UINT32_T, C_INTEGER, U32, 4),
    BASIC(UINT64_T, C_INTEGER, U64, 8),
    /* The standard leaves the logical operators off these three, but programs use them. */
    BASIC(AINT, C_INTEGER, I64, 8),
    BASIC(COUNT, C_INTEGER, I64, 8),
    BASIC(OFFSET, C_INTEGER, I64, 8),
    BASIC(FLOAT, REAL, FLOAT, 4),
    BASIC(DOUBLE, REAL, DOUBLE, 8),
    BASIC(LONG_DOUBLE, REAL, LONG_DOUBLE, 16),
    BASIC(C_BOOL, LOGICAL, U8, 1),
    BASIC(C_COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(C_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(C_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
    BASIC(CXX_BOOL, LOGICAL, U8, 1),
    BASIC(CXX_FLOAT_COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(CXX_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(CXX_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
    BASIC(CHARACTER, CHARACTER, U8, 1),
    BASIC(LOGICAL, LOGICAL, I32, 4),
    BASIC(INTEGER, INTEGER, I32, 4),
    BASIC(REAL, REAL, FLOAT, 4),
    BASIC(DOUBLE_PRECISION, REAL, DOUBLE, 8),
    BASIC(COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(LOGICAL1, LOGICAL, I8, 1),
    BASIC(LOGICAL2, LOGICAL, I16, 2),
    BASIC(LOGICAL4, LOGICAL, I32, 4),
    BASIC(LOGICAL8, LOGICAL, I64, 8),
    BASIC(LOGICAL16, LOGICAL, I128, 16),
    BASIC(INTEGER1, INTEGER, I8, 1),
    BASIC(INTEGER2, INTEGER, I16, 2),
    BASIC(INTEGER4, INTEGER, I32, 4),
    BASIC(INTEGER8, INTEGER, I64, 8),
    BASIC(INTEGER16, INTEGER, I128, 16),
    BASIC(REAL2, REAL, HALF, 2),
    BASIC(REAL4, REAL, FLOAT, 4),
    BASIC(REAL8, REAL, DOUBLE, 8),
    BASIC(REAL16, REAL, QUAD, 16),
    BASIC(COMPLEX4, COMPLEX, HALF, 4),
    BASIC(COMPLEX8, COMPLEX, FLOAT, 8),
    BASIC(COMPLEX16, COMPLEX, DOUBLE, 16),
    BASIC(COMPLEX32, COMPLEX, QUAD, 32),
};

typedef struct pair_row {
    const char *name;
    int id, value, index;
} pair_row;

#define PAIR(type, value, index)                                                                   \
    {                                                                                              \
        "MPI_" #type, WEFT_ID_##type, WEFT_ID_##value, WEFT_ID_##index                             \
    }

static const pair_row pair_rows[] = {
    PAIR(FLOAT_INT, FLOAT, INT),      PAIR(DOUBLE_INT, DOUBLE, INT),
    PAIR(LONG_INT, LONG, INT),        PAIR(2INT, INT, INT),
    PAIR(SHORT_INT, SHORT, INT),      PAIR(LONG_DOUBLE_INT, LONG_DOUBLE, INT),
    PAIR(2REAL, REAL, REAL),          PAIR(2DOUBLE_PRECISION, DOUBLE_PRECISION, DOUBLE_PRECISION),
    PAIR(2INTEGER, INTEGER, INTEGER),
};

enum {
    BASIC_COUNT = sizeof basic_rows / sizeof *basic_rows,
    PAIR_COUNT = sizeof pair_rows / sizeof *pair_rows,
};

static int number_bytes(weft_number number)
{
    static const int bytes[] = {
        [WEFT_NUMBER_I8] = 1,           [WEFT_NUMBER_I16] = 2,   [WEFT_NUMBER_I32] = 4,
        [WEFT_NUMBER_I64] = 8,          [WEFT_NUMBER_I128] = 16, [WEFT_NUMBER_U8] = 1,
        [WEFT_NUMBER_U16] = 2,          [WEFT_NUMBER_U32] = 4,   [WEFT_NUMBER_U64] = 8,
        [WEFT_NUMBER_HALF] = 2,         [WEFT_NUMBER_FLOAT] = 4, [WEFT_NUMBER_DOUBLE] = 8,
        [WEFT_NUMBER_LONG_DOUBLE] = 16, [WEFT_NUMBER_QUAD] = 16,
    };
    return bytes[number];
}

void weft_datatype_define_basic(weft_datatype *type, weft_family family, weft_number number,
                                int external_bytes)
{
    weft_layout *layout = type->layout;
    layout->family = family;
    layout->number = number;
    layout->external_bytes = external_bytes;
    layout->alignment = number_bytes(number);
    int64_t size = (int64_t)layout->alignment * (family == WEFT_FAMILY_COMPLEX ? 2 : 1);
    type->size = type->extent = type->true_extent = size;
    type->element = layout->basic = type;
    layout->loop = (weft_loop){.count = 1, .bytes = size};
    type->committed = type->contiguous = layout->compiled = true;
    /* An unnamed type has another index in each process, so its contents identify it. */
    int unnamed = WEFT_PREDEFINED_COUNT + (int)family * WEFT_NUMBER_COUNT + (int)number;
    layout->whole = weft_prefix_of_basic(layout->name ? type->object.index : unnamed, size);
}

static int64_t round_up(int64_t bytes, int alignment)
{
    return (bytes + alignment - 1) / alignment * alignment;
}

void weft_datatype_define_pair(weft_datatype *type, weft_pair_parts *parts, weft_datatype *value,
                               weft_datatype *index)
{
    weft_layout *layout = type->layout;
    const weft_layout *first = value->layout, *second = index->layout;
    int64_t offset = round_up(value->size, second->alignment);
    type->size = value->size + index->size;
    *parts = (weft_pair_parts){
        .types = {value, index},
        .displacements = {0, offset},
        .starts = {0, value->size},
        .steps = {{0}, {.start = value->size, .offset = (uint64_t)offset}, {.start = type->size}},
    };
    layout->shape = (weft_shape){.count = 2,
                                 .length = 1,
                                 .displacements = parts->displacements,
                                 .unit = 1,
                                 .types = parts->types};
    layout->starts = parts->starts;
    layout->family = WEFT_FAMILY_PAIR;
    layout->basic = value == index ? value : NULL;
    layout->whole = weft_prefix_join(first->whole, second->whole);
    layout->external_bytes = first->external_bytes + second->external_bytes;
    layout->alignment = weft_max(first->alignment, second->alignment);
    layout->loop = (weft_loop){.count = 1, .bytes = type->size};
    if (offset != value->size) {
        layout->loop.length = 2;
        layout->loop.steps = parts->steps;
    }
    type->true_extent = offset + index->size;
    type->extent = round_up(type->true_extent, layout->alignment);
    type->contiguous = type->extent == type->size;
    type->element = type;
    type->committed = layout->compiled = true;
}

static weft_datatype *name_type(const char *name, int id)
{
    static weft_datatype types[BASIC_COUNT + PAIR_COUNT];
    static weft_layout layouts[BASIC_COUNT + PAIR_COUNT];
    static int used;
    weft_datatype *type = &types[used];
    type->layout = &layouts[used++];
    type->layout->name = name;
    type->layout->contents.combiner = WEFT_COMBINER_NAMED;
    weft_object_predefine(&type->object, WEFT_KIND_DATATYPE, id);
    return type;
}

/* Before other constructors, which may name these types. */
__attribute__((constructor(101))) static void define_types(void)
{
    static weft_pair_parts parts[PAIR_COUNT];
    for (const basic_row *row = basic_rows; row < basic_rows + BASIC_COUNT; row++)
        weft_datatype_define_basic(name_type(row->name, row->id), row->family, row->number,
                                   row->external_bytes);
    for (const pair_row *row = pair_rows; row < pair_rows + PAIR_COUNT; row++)
        weft_datatype_define_pair(name_type(row->name, row->id), &parts[row - pair_rows],
                                  (weft_datatype *)weft_predefined[row->value],
                                  (weft_datatype *)weft_predefined[row->index]);
}

const char *weft_datatype_name(const weft_datatype *type)
{
    return type->layout->name;
}

const char *weft_datatype_label(const weft_datatype *type)
{
    return type->layout->name ? type->layout->name : weft_object_label(&type->object);
}
