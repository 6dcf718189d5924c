/* One value of each named type, with the bytes that the standard gives it in external32. */
#ifndef TESTS_EXTERNAL32_H
#define TESTS_EXTERNAL32_H

#include <wchar.h>

#include "harness/expect.h"

__extension__ typedef __int128 int128;
#if __LDBL_MANT_DIG__ == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

typedef struct literal {
    MPI_Datatype type;
    const void *value;
    const char *bytes;
    int length;
} literal;

#define LITERAL(name, c_type, bytes, ...)                                                          \
    {                                                                                              \
        MPI_##name, (const c_type[]){__VA_ARGS__}, bytes, sizeof(bytes) - 1                        \
    }
#define ZEROS_6 "\0\0\0\0\0\0"
#define ONES_6 "\xff\xff\xff\xff\xff\xff"

/* 1.5 and -2 in each format. */
#define FLOATS "\x3f\xc0\0\0\xc0\0\0\0"
#define DOUBLES "\x3f\xf8" ZEROS_6 "\xc0\0" ZEROS_6
#define QUAD "\x3f\xff\x80\0" ZEROS_6 ZEROS_6
#define QUADS QUAD "\xc0\0\0\0" ZEROS_6 ZEROS_6

typedef struct short_int {
    short value;
    int index;
} short_int;

typedef struct long_int {
    long value;
    int index;
} long_int;

static const literal literals[] = {
    LITERAL(PACKED, char, "p", 'p'),
    LITERAL(BYTE, unsigned char, "\xfe", 0xfe),
    LITERAL(CHAR, char, "c", 'c'),
    LITERAL(SIGNED_CHAR, signed char, "\xfe", -2),
    LITERAL(UNSIGNED_CHAR, unsigned char, "\xfe", 254),
    LITERAL(WCHAR, wchar_t, "\xa0\xac", 0xa0ac),
    LITERAL(SHORT, short, "\xff\xfe", -2),
    LITERAL(UNSIGNED_SHORT, unsigned short, "\x81\x02", 0x8102),
    LITERAL(INT, int, "\xff\xff\xff\xfe", -2),
    LITERAL(UNSIGNED, unsigned, "\x81\x02\x03\x04", 0x81020304),
    LITERAL(LONG, long, "\xff\xff\xff\xfe", -2),
    LITERAL(LONG, long, "\x80\0\0\0", INT32_MIN),
    LITERAL(UNSIGNED_LONG, unsigned long, "\x81\x02\x03\x04", 0x81020304),
    LITERAL(LONG_LONG_INT, long long, ONES_6 "\xff\xfe", -2),
    LITERAL(UNSIGNED_LONG_LONG, unsigned long long, "\x81\x02" ZEROS_6, 0x8102ULL << 48),
    LITERAL(FLOAT, float, "\x3f\xc0\0\0", 1.5F),
    LITERAL(DOUBLE, double, "\x3f\xf8" ZEROS_6, 1.5),
    LITERAL(LONG_DOUBLE, long double, QUAD, 1.5L),
    LITERAL(C_BOOL, bool, "\x01", true),
    LITERAL(INT8_T, int8_t, "\xfe", -2),
    LITERAL(INT16_T, int16_t, "\x01\x02", 0x102),
    LITERAL(INT32_T, int32_t, "\0\0\x01\x02", 0x102),
    LITERAL(INT64_T, int64_t, ZEROS_6 "\x01\x02", 0x102),
    LITERAL(UINT8_T, uint8_t, "\x81", 0x81),
    LITERAL(UINT16_T, uint16_t, "\x01\x02", 0x102),
    LITERAL(UINT32_T, uint32_t, "\0\0\x01\x02", 0x102),
    LITERAL(UINT64_T, uint64_t, ZEROS_6 "\x01\x02", 0x102),
    LITERAL(AINT, MPI_Aint, ZEROS_6 "\x01\x02", 0x102),
    LITERAL(COUNT, MPI_Count, ZEROS_6 "\x01\x02", 0x102),
    LITERAL(OFFSET, MPI_Offset, ZEROS_6 "\x01\x02", 0x102),
    LITERAL(C_FLOAT_COMPLEX, float, FLOATS, 1.5F, -2),
    LITERAL(C_DOUBLE_COMPLEX, double, DOUBLES, 1.5, -2),
    LITERAL(C_LONG_DOUBLE_COMPLEX, long double, QUADS, 1.5L, -2),
    LITERAL(CXX_BOOL, bool, "\x01", true),
    LITERAL(CXX_FLOAT_COMPLEX, float, FLOATS, 1.5F, -2),
    LITERAL(CXX_DOUBLE_COMPLEX, double, DOUBLES, 1.5, -2),
    LITERAL(CXX_LONG_DOUBLE_COMPLEX, long double, QUADS, 1.5L, -2),
    LITERAL(CHARACTER, char, "c", 'c'),
    LITERAL(LOGICAL, int32_t, "\0\0\0\x01", 1),
    LITERAL(INTEGER, int32_t, "\0\0\x01\x02", 0x102),
    LITERAL(REAL, float, "\x3f\xc0\0\0", 1.5F),
    LITERAL(DOUBLE_PRECISION, double, "\x3f\xf8" ZEROS_6, 1.5),
    LITERAL(COMPLEX, float, FLOATS, 1.5F, -2),
    LITERAL(DOUBLE_COMPLEX, double, DOUBLES, 1.5, -2),
    LITERAL(INTEGER1, int8_t, "\xfe", -2),
    LITERAL(INTEGER2, int16_t, "\xff\xfe", -2),
    LITERAL(INTEGER4, int32_t, "\xff\xff\xff\xfe", -2),
    LITERAL(INTEGER8, int64_t, ONES_6 "\xff\xfe", -2),
    LITERAL(INTEGER16, int128, ONES_6 ONES_6 "\xff\xff\xff\xfe", -2),
    LITERAL(REAL2, uint16_t, "\x3e\0", 0x3e00),
    LITERAL(REAL4, float, "\x3f\xc0\0\0", 1.5F),
    LITERAL(REAL8, double, "\x3f\xf8" ZEROS_6, 1.5),
    LITERAL(REAL16, quad, QUAD, 1.5),
    LITERAL(COMPLEX4, uint16_t, "\x3e\0\xc0\0", 0x3e00, 0xc000),
    LITERAL(COMPLEX8, float, FLOATS, 1.5F, -2),
    LITERAL(COMPLEX16, double, DOUBLES, 1.5, -2),
    LITERAL(COMPLEX32, quad, QUADS, 1.5, -2),
    LITERAL(SHORT_INT, short_int, "\xff\xfe\0\0\0\x03", {-2, 3}),
    LITERAL(LONG_INT, long_int, "\xff\xff\xff\xfe\0\0\0\x03", {-2, 3}),
};

/* For a value that was read into zeros: constants have zeros in their padding too. */
static inline bool equals_literal(const void *value, const literal *wanted)
{
    MPI_Aint extent;
    MPI_Type_get_extent(wanted->type, &(MPI_Aint){0}, &extent);
    return memcmp(value, wanted->value, (size_t)extent) == 0;
}

#endif
