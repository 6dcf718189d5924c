/* Operators that go one number at a time: on the widest and the narrowest numbers, on complex
   products and on pairs. */
#include "datatype/op/kernels.h"
#include <weft/util.h>

typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

/* Not every compiler has a type for IEEE half precision. Scaling moves the exponent's bias, and
   is right for subnormal numbers too. */
static float load_HALF(const char *address)
{
    uint16_t half;
    memcpy(&half, address, sizeof half);
    float_bits number = {.bits = (half & 0x7fffU) << 13};
    if ((half & 0x7c00) == 0x7c00)
        number.bits |= 0x7f800000;
    else
        number.value *= 0x1p112F;
    return half & 0x8000 ? -number.value : number.value;
}

static void store_HALF(char *address, float value)
{
    uint32_t bits = (float_bits){.value = value}.bits, magnitude = bits & 0x7fffffff, half;
    if (magnitude > 0x7f800000) /* NaN */
        half = 0x7e00;
    else if (magnitude >= 0x47800000) /* from 2^16 up */
        half = 0x7c00;
    else if (magnitude < 0x38800000) /* below 2^-14: the sum rounds to units of 2^-24 */
        half = (float_bits){.value = __builtin_fabsf(value) + 0.5F}.bits & 0x7ff;
    else
        half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    memcpy(address, &(uint16_t){(uint16_t)(half | (bits >> 16 & 0x8000))}, sizeof(uint16_t));
}

#define LOAD(number, type)                                                                         \
    static inline type load_##number(const char *address)                                          \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, address, sizeof value);                                                     \
        return value;                                                                              \
    }

#define STORE(number, type)                                                                        \
    static inline void store_##number(char *address, type value)                                   \
    {                                                                                              \
        typedef type unaligned __attribute__((aligned(1), may_alias));                             \
        *(unaligned *)address = value;                                                             \
    }

#define NATIVE_NUMBERS(X)                                                                          \
    X(I8, int8_t)                                                                                  \
    X(I16, int16_t)                                                                                \
    X(I32, int32_t)                                                                                \
    X(I64, int64_t)                                                                                \
    X(I128, weft_int128)                                                                           \
    X(U8, uint8_t)                                                                                 \
    X(U16, uint16_t)                                                                               \
    X(U32, uint32_t)                                                                               \
    X(U64, uint64_t)                                                                               \
    X(FLOAT, float)                                                                                \
    X(DOUBLE, double)                                                                              \
    X(LONG_DOUBLE, long double)                                                                    \
    X(QUAD, weft_quad)

NATIVE_NUMBERS(LOAD)
STORE(I128, weft_int128)
STORE(FLOAT, float)
STORE(DOUBLE, double)
STORE(LONG_DOUBLE, long double)
STORE(QUAD, weft_quad)

#define KERNEL(operation, number, type, width, expression)                                         \
    static void operation##_##number(const char *left, const char *right, char *result,            \
                                     int64_t bytes)                                                \
    {                                                                                              \
        for (int64_t done = 0; done < bytes; done += (width)) {                                    \
            type a = load_##number(left + done), b = load_##number(right + done);                  \
            store_##number(result + done, expression);                                             \
        }                                                                                          \
    }

#define REAL_KERNELS(X, number, type, width)                                                       \
    X(SUM, number, type, width, a + b)                                                             \
    X(PROD, number, type, width, (a * b))                                                          \
    X(MIN, number, type, width, a < b ? a : b)                                                     \
    X(MAX, number, type, width, a > b ? a : b)

#define ALL_KERNELS(X)                                                                             \
    REAL_KERNELS(X, HALF, float, 2)                                                                \
    REAL_KERNELS(X, LONG_DOUBLE, long double, 16)                                                  \
    REAL_KERNELS(X, QUAD, weft_quad, 16)                                                           \
    X(SUM, I128, weft_uint128, 16, a + b)                                                          \
    X(PROD, I128, weft_uint128, 16, (a * b))                                                       \
    X(MIN, I128, weft_int128, 16, a < b ? a : b)                                                   \
    X(MAX, I128, weft_int128, 16, a > b ? a : b)                                                   \
    X(LAND, I128, weft_int128, 16, (a && b))                                                       \
    X(LOR, I128, weft_int128, 16, a || b)                                                          \
    X(LXOR, I128, weft_int128, 16, !a != !b)

ALL_KERNELS(KERNEL)

#define COMPLEX_KERNEL(operation, number, type, width, ...)                                        \
    static void operation##_##number(const char *left, const char *right, char *result,            \
                                     int64_t bytes)                                                \
    {                                                                                              \
        for (int64_t done = 0; done < bytes; done += INT64_C(2) * (width)) {                       \
            type a = load_##number(left + done), b = load_##number(left + done + (width));         \
            type c = load_##number(right + done), d = load_##number(right + done + (width));       \
            store_##number(result + done, (a * c) - (b * d));                                      \
            store_##number(result + done + (width), (a * d) + (b * c));                            \
        }                                                                                          \
    }

#define COMPLEX_KERNELS(X)                                                                         \
    X(COMPLEX_PROD, HALF, float, 2, )                                                              \
    X(COMPLEX_PROD, FLOAT, float, 4, )                                                             \
    X(COMPLEX_PROD, DOUBLE, double, 8, )                                                           \
    X(COMPLEX_PROD, LONG_DOUBLE, long double, 16, )                                                \
    X(COMPLEX_PROD, QUAD, weft_quad, 16, )

COMPLEX_KERNELS(COMPLEX_KERNEL)

#define ENTER(operation, number, ...)                                                              \
    table[WEFT_NUMBER_##number][WEFT_DO_##operation] = operation##_##number;

void weft_kernels_add_scalar(weft_kernel_table table)
{
    ALL_KERNELS(ENTER)
    COMPLEX_KERNELS(ENTER)
}

/* -1, 0 or 1; 2 if there is a NaN. */
typedef int comparison(const char *first, const char *second);

#define COMPARE(number, type)                                                                      \
    static inline int compare_##number(const char *first, const char *second)                      \
    {                                                                                              \
        type a = load_##number(first), b = load_##number(second);                                  \
        return a < b ? -1 : a > b ? 1 : a == b ? 0 : 2;                                            \
    }
#define COMPARISON(number, type) [WEFT_NUMBER_##number] = compare_##number,

NATIVE_NUMBERS(COMPARE)
COMPARE(HALF, float)

static comparison *const comparisons[] = {NATIVE_NUMBERS(COMPARISON) COMPARISON(HALF, float)};

typedef struct pairs {
    const char *left, *right;
    char *result;
    int64_t count, stride, index_offset;
    int better; /* the comparison by which a value wins */
} pairs;

WEFT_ALWAYS_INLINE void locate(pairs pairs, comparison *compare_values, int64_t value_bytes,
                               comparison *compare_indices, int64_t index_bytes)
{
    for (int64_t value = 0; value < pairs.count * pairs.stride; value += pairs.stride) {
        int64_t index = value + pairs.index_offset;
        int order = compare_values(pairs.left + value, pairs.right + value);
        bool left_wins = order ? order == pairs.better
                               : compare_indices(pairs.left + index, pairs.right + index) < 0;
        const char *winner = left_wins ? pairs.left : pairs.right;
        memmove(pairs.result + value, winner + value, (size_t)value_bytes);
        memmove(pairs.result + index, winner + index, (size_t)index_bytes);
    }
}

void weft_locate(bool maximum, const char *left, const char *right, char *result, int64_t count,
                 const weft_datatype *pair, bool packed)
{
    const weft_shape *shape = &pair->layout->shape;
    const weft_datatype *value = shape->types[0], *index = shape->types[1];
    pairs pairs = {.left = left,
                   .right = right,
                   .count = count,
                   .stride = packed ? pair->size : pair->extent,
                   .index_offset = packed ? value->size : shape->displacements[1],
                   .better = maximum ? 1 : -1};
    pairs.result = result;
    if (pair == WEFT_TYPE(DOUBLE_INT))
        locate(pairs, compare_DOUBLE, 8, compare_I32, 4);
    else if (pair == WEFT_TYPE(FLOAT_INT))
        locate(pairs, compare_FLOAT, 4, compare_I32, 4);
    else if (pair == WEFT_TYPE(LONG_INT))
        locate(pairs, compare_I64, 8, compare_I32, 4);
    else if (pair == WEFT_TYPE(2INT) || pair == WEFT_TYPE(2INTEGER))
        locate(pairs, compare_I32, 4, compare_I32, 4);
    else
        locate(pairs, comparisons[value->layout->number], value->size,
               comparisons[index->layout->number], index->size);
}
