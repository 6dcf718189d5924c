/* Operators on the numbers that fit vector registers, in the widest that the processor has. Every
   width gives the same bits. */
#include "datatype/op/kernels.h"

#define SUM(a, b) ((a) + (b))
#define PROD(a, b) ((a) * (b))
#define MIN(a, b) SELECT((a) < (b), a, b)
#define MAX(a, b) SELECT((a) > (b), a, b)
#define BAND(a, b) ((a) & (b))
#define BOR(a, b) ((a) | (b))
#define BXOR(a, b) ((a) ^ (b))
#define LAND(a, b) (((a) != 0) & ((b) != 0) & 1)
#define LOR(a, b) ((((a) | (b)) != 0) & 1)
#define LXOR(a, b) ((((a) != 0) ^ ((b) != 0)) & 1)
#define SELECT(mask, a, b) (((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))

/* Goes on from `done`, for as long as a whole vector of `width` bytes is left. */
#define LOOP(operation, type, width)                                                               \
    for (; done + (int64_t)(width) <= bytes; done += (int64_t)(width)) {                           \
        typedef type lanes __attribute__((vector_size(width), aligned(1), may_alias));             \
        lanes a = *(const lanes *)(left + done), b = *(const lanes *)(right + done);               \
        *(lanes *)(result + done) = (lanes)operation(a, b);                                        \
    }

#define KERNEL(name, operation, type, width)                                                       \
    static void name(const char *left, const char *right, char *result, int64_t bytes)             \
    {                                                                                              \
        int64_t done = 0;                                                                          \
        LOOP(operation, type, width)                                                               \
        LOOP(operation, type, 16)                                                                  \
        LOOP(operation, type, sizeof(type))                                                        \
    }

/* Signed numbers share the unsigned kernels wherever the bits come out the same. */
#define INTEGER_KERNELS(X, bits)                                                                   \
    X(SUM, uint##bits##_t, U##bits, I##bits)                                                       \
    X(PROD, uint##bits##_t, U##bits, I##bits)                                                      \
    X(LAND, uint##bits##_t, U##bits, I##bits)                                                      \
    X(LOR, uint##bits##_t, U##bits, I##bits)                                                       \
    X(LXOR, uint##bits##_t, U##bits, I##bits)                                                      \
    X(MIN, uint##bits##_t, U##bits, U##bits)                                                       \
    X(MAX, uint##bits##_t, U##bits, U##bits)                                                       \
    X(MIN, int##bits##_t, I##bits, I##bits)                                                        \
    X(MAX, int##bits##_t, I##bits, I##bits)

#define REAL_KERNELS(X, type, number)                                                              \
    X(SUM, type, number, number)                                                                   \
    X(PROD, type, number, number)                                                                  \
    X(MIN, type, number, number)                                                                   \
    X(MAX, type, number, number)

#define ALL_KERNELS(X)                                                                             \
    INTEGER_KERNELS(X, 8)                                                                          \
    INTEGER_KERNELS(X, 16)                                                                         \
    INTEGER_KERNELS(X, 32)                                                                         \
    INTEGER_KERNELS(X, 64)                                                                         \
    REAL_KERNELS(X, float, FLOAT)                                                                  \
    REAL_KERNELS(X, double, DOUBLE)                                                                \
    X(BAND, uint8_t, U8, I8)                                                                       \
    X(BOR, uint8_t, U8, I8)                                                                        \
    X(BXOR, uint8_t, U8, I8)

#define DEFINE_NARROW(operation, type, number, twin)                                               \
    KERNEL(narrow_##operation##_##number, operation, type, 16)
ALL_KERNELS(DEFINE_NARROW)

#ifdef __x86_64__
#define DEFINE_WIDE(operation, type, number, twin)                                                 \
    __attribute__((target("avx2"))) KERNEL(wide_##operation##_##number, operation, type, 32)
ALL_KERNELS(DEFINE_WIDE)
#define DEFINE_WIDEST(operation, type, number, twin)                                               \
    __attribute__((target("avx512bw"))) KERNEL(widest_##operation##_##number, operation, type, 64)
ALL_KERNELS(DEFINE_WIDEST)
#define BEST(name)                                                                                 \
    (__builtin_cpu_supports("avx512bw") ? widest_##name                                            \
     : __builtin_cpu_supports("avx2")   ? wide_##name                                              \
                                        : narrow_##name)
#else
#define BEST(name) narrow_##name
#endif

#define ENTER(operation, type, number, twin)                                                       \
    table[WEFT_NUMBER_##number][WEFT_DO_##operation] = BEST(operation##_##number);                 \
    table[WEFT_NUMBER_##twin][WEFT_DO_##operation] = BEST(operation##_##number);

void weft_kernels_add_vector(weft_kernel_table table)
{
#ifdef __x86_64__
    __builtin_cpu_init();
#endif
    ALL_KERNELS(ENTER)
    /* Bitwise operators are the same for every element size. */
    for (int number = WEFT_NUMBER_I8; number <= WEFT_NUMBER_U64; number++)
        for (int operation = WEFT_DO_BAND; operation <= WEFT_DO_BXOR; operation++)
            table[number][operation] = table[WEFT_NUMBER_U8][operation];
}
