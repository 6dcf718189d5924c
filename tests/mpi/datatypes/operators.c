/* Every predefined operator on every named type, and the user's, through MPI_Reduce_local. */
// run: -n 1
// check: --mca check_portability off
#include "external32.h"
#include "mpi/outcome.h"

/* The standard's groups. As in other MPIs, Fortran's integers and characters act as C's integers.
 */
enum { C_INTEGER = 1, INTEGER = 2, REAL = 4, COMPLEX = 8, LOGICAL = 16, BYTE = 32, PAIR = 64 };
enum { SIGNED, UNSIGNED, FLOATING, EXTENDED };

/* How a number is stored. */
typedef struct format {
    int sort, bytes;
} format;

typedef struct subject {
    MPI_Datatype type;
    int group;
    format first;
    format second; /* the imaginary part or the index */
} subject;

/* clang-format off */
#define WHOLE(name, group, sort, bytes) {MPI_##name, group, {sort, bytes}, {0, 0}}

static const subject subjects[] = {
    WHOLE(SIGNED_CHAR, C_INTEGER, SIGNED, 1),   WHOLE(UNSIGNED_CHAR, C_INTEGER, UNSIGNED, 1),
    WHOLE(SHORT, C_INTEGER, SIGNED, 2),         WHOLE(UNSIGNED_SHORT, C_INTEGER, UNSIGNED, 2),
    WHOLE(INT, C_INTEGER, SIGNED, 4),           WHOLE(UNSIGNED, C_INTEGER, UNSIGNED, 4),
    WHOLE(LONG, C_INTEGER, SIGNED, 8),          WHOLE(UNSIGNED_LONG, C_INTEGER, UNSIGNED, 8),
    WHOLE(LONG_LONG, C_INTEGER, SIGNED, 8),     WHOLE(UNSIGNED_LONG_LONG, C_INTEGER, UNSIGNED, 8),
    WHOLE(INT8_T, C_INTEGER, SIGNED, 1),        WHOLE(UINT8_T, C_INTEGER, UNSIGNED, 1),
    WHOLE(INT16_T, C_INTEGER, SIGNED, 2),       WHOLE(UINT16_T, C_INTEGER, UNSIGNED, 2),
    WHOLE(INT32_T, C_INTEGER, SIGNED, 4),       WHOLE(UINT32_T, C_INTEGER, UNSIGNED, 4),
    WHOLE(INT64_T, C_INTEGER, SIGNED, 8),       WHOLE(UINT64_T, C_INTEGER, UNSIGNED, 8),
    WHOLE(INTEGER, INTEGER, SIGNED, 4),         WHOLE(INTEGER1, INTEGER, SIGNED, 1),
    WHOLE(INTEGER2, INTEGER, SIGNED, 2),        WHOLE(INTEGER4, INTEGER, SIGNED, 4),
    WHOLE(INTEGER8, INTEGER, SIGNED, 8),        WHOLE(INTEGER16, INTEGER, SIGNED, 16),
    WHOLE(AINT, C_INTEGER, SIGNED, 8),            WHOLE(OFFSET, C_INTEGER, SIGNED, 8),
    WHOLE(COUNT, C_INTEGER, SIGNED, 8),           WHOLE(BYTE, BYTE, UNSIGNED, 1),
    WHOLE(FLOAT, REAL, FLOATING, 4),            WHOLE(DOUBLE, REAL, FLOATING, 8),
    WHOLE(LONG_DOUBLE, REAL, EXTENDED, 16),     WHOLE(REAL, REAL, FLOATING, 4),
    WHOLE(DOUBLE_PRECISION, REAL, FLOATING, 8), WHOLE(REAL2, REAL, FLOATING, 2),
    WHOLE(REAL4, REAL, FLOATING, 4),            WHOLE(REAL8, REAL, FLOATING, 8),
    WHOLE(REAL16, REAL, FLOATING, 16),          WHOLE(LOGICAL, LOGICAL, SIGNED, 4),
    WHOLE(C_BOOL, LOGICAL, UNSIGNED, 1),        WHOLE(CXX_BOOL, LOGICAL, UNSIGNED, 1),
    WHOLE(LOGICAL1, LOGICAL, SIGNED, 1),        WHOLE(LOGICAL2, LOGICAL, SIGNED, 2),
    WHOLE(LOGICAL4, LOGICAL, SIGNED, 4),        WHOLE(LOGICAL8, LOGICAL, SIGNED, 8),
    WHOLE(LOGICAL16, LOGICAL, SIGNED, 16),      WHOLE(WCHAR, 0, UNSIGNED, 4),
    WHOLE(CHARACTER, INTEGER, UNSIGNED, 1),     WHOLE(PACKED, 0, UNSIGNED, 1),
    {MPI_C_FLOAT_COMPLEX, COMPLEX, {FLOATING, 4}, {FLOATING, 4}},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX, {FLOATING, 8}, {FLOATING, 8}},
    {MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, {EXTENDED, 16}, {EXTENDED, 16}},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX, {FLOATING, 4}, {FLOATING, 4}},
    {MPI_CXX_DOUBLE_COMPLEX, COMPLEX, {FLOATING, 8}, {FLOATING, 8}},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, {EXTENDED, 16}, {EXTENDED, 16}},
    {MPI_COMPLEX, COMPLEX, {FLOATING, 4}, {FLOATING, 4}},
    {MPI_DOUBLE_COMPLEX, COMPLEX, {FLOATING, 8}, {FLOATING, 8}},
    {MPI_COMPLEX4, COMPLEX, {FLOATING, 2}, {FLOATING, 2}},
    {MPI_COMPLEX8, COMPLEX, {FLOATING, 4}, {FLOATING, 4}},
    {MPI_COMPLEX16, COMPLEX, {FLOATING, 8}, {FLOATING, 8}},
    {MPI_COMPLEX32, COMPLEX, {FLOATING, 16}, {FLOATING, 16}},
    {MPI_FLOAT_INT, PAIR, {FLOATING, 4}, {SIGNED, 4}},
    {MPI_DOUBLE_INT, PAIR, {FLOATING, 8}, {SIGNED, 4}},
    {MPI_LONG_INT, PAIR, {SIGNED, 8}, {SIGNED, 4}},
    {MPI_2INT, PAIR, {SIGNED, 4}, {SIGNED, 4}},
    {MPI_SHORT_INT, PAIR, {SIGNED, 2}, {SIGNED, 4}},
    {MPI_LONG_DOUBLE_INT, PAIR, {EXTENDED, 16}, {SIGNED, 4}},
    {MPI_2REAL, PAIR, {FLOATING, 4}, {FLOATING, 4}},
    {MPI_2DOUBLE_PRECISION, PAIR, {FLOATING, 8}, {FLOATING, 8}},
    {MPI_2INTEGER, PAIR, {SIGNED, 4}, {SIGNED, 4}},
};
/* clang-format on */

enum { ORDERED = C_INTEGER | INTEGER | REAL, BITWISE = C_INTEGER | INTEGER | BYTE };

static const struct {
    MPI_Op op;
    int groups;
} operators[] = {
    {MPI_MAX, ORDERED},
    {MPI_MIN, ORDERED},
    {MPI_SUM, ORDERED | COMPLEX},
    {MPI_PROD, ORDERED | COMPLEX},
    {MPI_LAND, C_INTEGER | INTEGER | LOGICAL},
    {MPI_LOR, C_INTEGER | INTEGER | LOGICAL},
    {MPI_LXOR, C_INTEGER | INTEGER | LOGICAL},
    {MPI_BAND, BITWISE},
    {MPI_BOR, BITWISE},
    {MPI_BXOR, BITWISE},
    {MPI_MAXLOC, PAIR},
    {MPI_MINLOC, PAIR},
    {MPI_REPLACE, 0},
    {MPI_NO_OP, 0},
};

/* Exact for whole numbers below 2048. */
static uint16_t half_of(int128 value)
{
    int magnitude = abs((int)value), exponent = magnitude ? 31 - __builtin_clz(magnitude) : 0;
    int bits = magnitude ? (exponent + 15) << 10 | (magnitude << (10 - exponent) & 0x3ff) : 0;
    return (uint16_t)(bits | (value < 0) << 15);
}

/* Every number here is whole. Integers are cut to their size, on a little-endian machine. */
static void store(char *place, format as, int128 value)
{
    const void *source = &value;
    uint16_t half = as.bytes == 2 && as.sort == FLOATING ? half_of(value) : 0;
    float single = (float)value;
    double twice = (double)value;
    long double extended = (long double)value;
    quad fourfold = (quad)value;
    const void *floats[] = {[2] = &half, [4] = &single, [8] = &twice, [16] = &fourfold};
    if (as.sort >= FLOATING)
        source = as.sort == EXTENDED ? &extended : floats[as.bytes];
    memcpy(place, source, as.sort == EXTENDED && __LDBL_MANT_DIG__ == 64 ? 10 : (size_t)as.bytes);
}

typedef struct element {
    int128 first, second;
} element;

static uint64_t seed;

/* Integers fill their width, and zeros and ties are common. No floating result is -0. */
static int128 invent(const subject *of, format as)
{
    if (of->group == LOGICAL)
        return (int128)random_below(&seed, 2);
    int128 value = (int128)random_below(&seed, 7) - 3;
    if (as.sort >= FLOATING)
        return value ? value : 11;
    if (of->group != PAIR && random_below(&seed, 2))
        for (int byte = 0; byte < 8 && byte < as.bytes; byte++)
            value = value * 256 + (int128)random_below(&seed, 256);
    if (as.bytes == 16)
        return value / 32; /* so that a product fits */
    int128 range = (int128)1 << 8 * as.bytes;
    value &= range - 1;
    return as.sort == SIGNED && value >= range / 2 ? value - range : value;
}

static element combine(MPI_Op op, element left, element right)
{
    __extension__ typedef unsigned __int128 wrapping;
    int128 a = left.first, b = right.first, c = left.second, d = right.second;
    if (op == MPI_SUM)
        return (element){a + b, c + d};
    if (op == MPI_PROD)
        return (element){(int128)((wrapping)a * (wrapping)b) - c * d, a * d + b * c};
    if (op == MPI_MAX || op == MPI_MAXLOC)
        return a > b || (a == b && c < d) ? left : right;
    if (op == MPI_MIN || op == MPI_MINLOC)
        return a < b || (a == b && c < d) ? left : right;
    if (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR)
        return (element){op == MPI_BAND ? a & b : op == MPI_BOR ? a | b : a ^ b, 0};
    return (element){op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : !a != !b, 0};
}

static void store_element(char *place, const subject *of, element value)
{
    store(place, of->first, value.first);
    if (of->second.bytes)
        store(place + (of->first.bytes > of->second.bytes ? of->first.bytes : of->second.bytes),
              of->second, value.second);
}

/* On `count` items of `type`, each one element in `pitch` bytes, at an odd address. */
static void check(MPI_Op op, const subject *of, MPI_Datatype type, int count, MPI_Aint pitch)
{
    size_t bytes = (size_t)(count * pitch + 65);
    char *in = allocate(bytes), *inout = allocate(bytes), *wanted = allocate(bytes);
    memset(inout, 0x5a, bytes);
    memset(wanted, 0x5a, bytes);
    for (MPI_Aint at = 1; at < count * pitch + 1; at += pitch) {
        element operands[2];
        for (element *each = operands; each < operands + 2; each++) {
            each->first = invent(of, of->first);
            each->second = of->second.bytes ? invent(of, of->second) : 0;
        }
        store_element(in + at, of, operands[0]);
        store_element(inout + at, of, operands[1]);
        store_element(wanted + at, of, combine(op, operands[0], operands[1]));
        /* x87's format leaves six bytes, which an operator may or may not copy. */
        for (int part = 0; of->first.sort == EXTENDED && part <= (of->group == COMPLEX); part++)
            for (int byte = __LDBL_MANT_DIG__ == 64 ? 10 : 16; byte < 16; byte++)
                in[at + 16 * part + byte] = 0x5a;
    }
    OK(MPI_Reduce_local(in + 1, inout + 1, count, type, op));
    EXPECT(memcmp(inout, wanted, bytes) == 0);
    free(in);
    free(inout);
    free(wanted);
}

static void check_subject(const subject *of)
{
    MPI_Aint extent;
    MPI_Datatype spaced;
    OK(MPI_Type_get_extent(of->type, &(MPI_Aint){0}, &extent));
    OK(MPI_Type_create_resized(of->type, 0, 2 * extent + 1, &spaced));
    OK(MPI_Type_commit(&spaced));
    for (int which = 0; which < LENGTH(operators); which++) {
        MPI_Op op = operators[which].op;
        if (!(operators[which].groups & of->group)) {
            char in[80] = {0}, inout[80] = {0};
            EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, of->type, op), MPI_ERR_OP);
            EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, spaced, op), MPI_ERR_OP);
            continue;
        }
        for (int count = 0; count < 200; count += 1 + count / 2)
            check(op, of, of->type, count, extent);
        check(op, of, spaced, (int)(5000 / extent), 2 * extent + 1);
    }
    OK(MPI_Type_free(&spaced));
}

static void test_unnamed_types(void)
{
    subject made[] = {{0, INTEGER, {SIGNED, 2}, {0, 0}},
                      {0, REAL, {FLOATING, 8}, {0, 0}},
                      {0, COMPLEX, {FLOATING, 4}, {FLOATING, 4}},
                      {0, PAIR, {FLOATING, 4}, {UNSIGNED, 8}}};
    OK(MPI_Type_create_f90_integer(3, &made[0].type));
    OK(MPI_Type_create_f90_real(10, MPI_UNDEFINED, &made[1].type));
    OK(MPI_Type_create_f90_complex(5, MPI_UNDEFINED, &made[2].type));
    OK(MPI_Type_get_value_index(MPI_FLOAT, MPI_UINT64_T, &made[3].type));
    for (int which = 0; which < LENGTH(made); which++)
        check_subject(&made[which]);
}

/* Ties go to the even neighbour, also among subnormal numbers, and too much is infinite. */
static void test_half_precision_rounds(void)
{
    uint16_t addends[] = {0x6800, 0x6801, 0x7bff, 0x0001}, sums[] = {0x3c00, 0x3c00, 0x4c00, 0x3ff};
    OK(MPI_Reduce_local(addends, sums, 4, MPI_REAL2, MPI_SUM));
    EXPECT(memcmp(sums, (uint16_t[]){0x6800, 0x6802, 0x7c00, 0x400}, sizeof sums) == 0);
    uint16_t halves[] = {0x3800, 0x3800}, products[] = {0x0001, 0x8003};
    OK(MPI_Reduce_local(halves, products, 2, MPI_REAL2, MPI_PROD));
    EXPECT(products[0] == 0 && products[1] == 0x8002);
}

/* The map x -> scale * x + shift, after a field that its type leaves out. */
typedef struct line {
    int other, scale;
    double shift;
} line;

static MPI_Datatype line_type;

static void compose_many(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    EXPECT(*type == line_type);
    for (line *outer = in, *inner = inout; inner < (line *)inout + *count; outer++, inner++) {
        inner->shift = outer->scale * inner->shift + outer->shift;
        inner->scale *= outer->scale;
    }
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    compose_many(in, inout, &(MPI_Count){*count}, type);
}

static void test_user_operators(void)
{
    MPI_Datatype fields;
    MPI_Op ops[2], sum = MPI_SUM;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){4, 8},
                              (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &fields));
    OK(MPI_Type_create_resized(fields, 0, sizeof(line), &line_type));
    OK(MPI_Type_commit(&line_type));
    OK(MPI_Op_create(compose, 0, &ops[0]));
    OK(MPI_Op_create_c(compose_many, 7, &ops[1]));
    for (int which = 0, commutes; which < 2; which++) {
        line outer[] = {{1, 2, 3}, {1, 4, 5}}, inner[] = {{9, 6, 7}, {9, 8, 0.5}};
        EXPECT_FAILURE(MPI_Reduce_local(outer, inner, 2, line_type, MPI_SUM), MPI_ERR_OP, "mixes");
        OK(MPI_Reduce_local(outer, inner, 2, line_type, ops[which]));
        EXPECT(inner[0].other == 9 && inner[0].scale == 12 && inner[0].shift == 17);
        EXPECT(inner[1].other == 9 && inner[1].scale == 32 && inner[1].shift == 7);
        OK(MPI_Op_commutative(ops[which], &commutes));
        EXPECT_EQUAL(commutes, which);
        OK(MPI_Op_free(&ops[which]));
        EXPECT_ERROR(MPI_Reduce_local(outer, inner, 2, line_type, ops[which]), MPI_ERR_OP);
    }
    EXPECT_FAILURE(MPI_Op_free(&sum), MPI_ERR_OP, "MPI_SUM");
    EXPECT_FAILURE(MPI_Reduce_local(&(float){0}, &(float){0}, 1, MPI_FLOAT, MPI_BOR), MPI_ERR_OP,
                   "MPI_BOR is not defined for MPI_FLOAT");
    EXPECT_ERROR(MPI_Reduce_local(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    OK(MPI_Type_free(&fields));
    OK(MPI_Type_free(&line_type));
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int which = 0; which < LENGTH(subjects); which++)
        check_subject(&subjects[which]);
    test_unnamed_types();
    test_half_precision_rounds();
    test_user_operators();
    return MPI_Finalize();
}
