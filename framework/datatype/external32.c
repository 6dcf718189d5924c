/* The standard's portable representation: big-endian, IEEE, with fixed sizes and no padding. */
#include <endian.h>
#include <inttypes.h>

#include "datatype/layout.h"

enum { STAGING_BYTES = 4096 };

/* Copies numbers of `width` bytes between this machine's order and big-endian order. */
static void reorder(char *to, const char *from, int64_t width, int64_t count)
{
#define REORDER(bits)                                                                              \
    for (int64_t index = 0; index < count; index++) {                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from + index * width, sizeof value);                                        \
        value = htobe##bits(value);                                                                \
        memcpy(to + index * width, &value, sizeof value);                                          \
    }
    if (width == 1 || BYTE_ORDER == BIG_ENDIAN) {
        memcpy(to, from, (size_t)(count * width));
    } else if (width == 2) {
        REORDER(16)
    } else if (width == 4) {
        REORDER(32)
    } else if (width == 8) {
        REORDER(64)
    } else {
        for (int64_t byte = 0; byte < count * 16; byte++)
            to[byte] = from[byte ^ 15];
    }
}

/* For the types that are narrower in external32: long, unsigned long and wchar_t. */
static int narrow(char *to, const char *from, const weft_datatype *basic)
{
    bool is_signed = basic->layout->number == WEFT_NUMBER_I64;
    int64_t width = basic->layout->external_bytes;
    uint64_t value;
    if (basic->size == sizeof value) {
        memcpy(&value, from, sizeof value);
    } else {
        uint32_t character;
        memcpy(&character, from, sizeof character);
        value = character;
    }
    uint64_t limit = UINT64_C(1) << (8 * width);
    if (value + (is_signed ? limit / 2 : 0) >= limit) {
        bool negative = is_signed && (int64_t)value < 0;
        return weft_error(
            WEFT_ERR_CONVERSION,
            "%s has %" PRId64 " bytes in external32, too few for the value %s%" PRIu64,
            weft_datatype_label(basic), width, negative ? "-" : "", negative ? -value : value);
    }
    for (; width > 0; value >>= 8)
        to[--width] = (char)value;
    return WEFT_SUCCESS;
}

static void widen(char *to, const char *from, const weft_datatype *basic)
{
    bool negative = basic->layout->number == WEFT_NUMBER_I64 && (from[0] & 0x80);
    uint64_t value = negative ? UINT64_MAX : 0;
    for (int byte = 0; byte < basic->layout->external_bytes; byte++)
        value = value << 8 | (unsigned char)from[byte];
    if (basic->size == sizeof value)
        memcpy(to, &value, sizeof value);
    else
        memcpy(to, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static int64_t numbers_in(const weft_datatype *basic)
{
    return basic->layout->family == WEFT_FAMILY_COMPLEX ? 2 : 1;
}

static int export_elements(char *to, const char *from, const weft_datatype *basic, int64_t count)
{
    const weft_layout *layout = basic->layout;
    if (layout->number == WEFT_NUMBER_LONG_DOUBLE) {
        for (int64_t index = 0; index < count * numbers_in(basic); index++) {
            long double value;
            memcpy(&value, from + index * 16, 16);
            reorder(to + index * 16, (char *)&(weft_quad){value}, 16, 1);
        }
    } else if (layout->external_bytes != basic->size) {
        for (int64_t index = 0; index < count; index++)
            WEFT_TRY(
                narrow(to + index * layout->external_bytes, from + index * basic->size, basic));
    } else {
        reorder(to, from, layout->alignment, count * numbers_in(basic));
    }
    return WEFT_SUCCESS;
}

static void import_elements(char *to, const char *from, const weft_datatype *basic, int64_t count)
{
    const weft_layout *layout = basic->layout;
    if (layout->number == WEFT_NUMBER_LONG_DOUBLE) {
        for (int64_t index = 0; index < count * numbers_in(basic); index++) {
            weft_quad value;
            reorder((char *)&value, from + index * 16, 16, 1);
            long double rounded = (long double)value;
            /* x87's format leaves six bytes unused. */
            memset(to + index * 16, 0, 16);
            memcpy(to + index * 16, &rounded, __LDBL_MANT_DIG__ == 64 ? 10 : 16);
        }
    } else if (layout->external_bytes != basic->size) {
        for (int64_t index = 0; index < count; index++)
            widen(to + index * basic->size, from + index * layout->external_bytes, basic);
    } else if (layout->family == WEFT_FAMILY_LOGICAL) {
        /* Any bits but zeros are true there, and only 1 is here. */
        for (int64_t start = 0; start < count * basic->size; start += basic->size) {
            char truth[16] = {0};
            truth[basic->size - 1] = (char)(memcmp(from + start, truth, (size_t)basic->size) != 0);
            reorder(to + start, truth, basic->size, 1);
        }
    } else {
        reorder(to, from, layout->alignment, count * numbers_in(basic));
    }
}

/* How many like elements come next, within the cursor, the external bytes and the staging. */
static int64_t next_run(const weft_cursor *cursor, const weft_datatype *type, int64_t external,
                        weft_datatype **basic)
{
    int64_t native = weft_cursor_left(cursor);
    if (native <= 0)
        return 0;
    int64_t count = weft_datatype_run_at(type, cursor->position, basic);
    if (native > STAGING_BYTES)
        native = STAGING_BYTES;
    if (count > STAGING_BYTES || count * (*basic)->size > native)
        count = native / (*basic)->size;
    int64_t each = weft_external32_bytes(*basic);
    return count * each > external ? external / each : count;
}

int weft_external32_pack(weft_cursor *from, const weft_datatype *type, void *to, int64_t capacity,
                         int64_t *used)
{
    char staging[STAGING_BYTES];
    weft_datatype *basic;
    *used = 0;
    for (int64_t count; (count = next_run(from, type, capacity - *used, &basic)) > 0;) {
        weft_cursor_pack(from, staging, count * basic->size);
        WEFT_TRY(export_elements((char *)to + *used, staging, basic, count));
        *used += count * weft_external32_bytes(basic);
    }
    return WEFT_SUCCESS;
}

int weft_external32_unpack(weft_cursor *to, const weft_datatype *type, const void *from,
                           int64_t available, int64_t *used)
{
    char staging[STAGING_BYTES];
    weft_datatype *basic;
    *used = 0;
    for (int64_t count; (count = next_run(to, type, available - *used, &basic)) > 0;) {
        import_elements(staging, (const char *)from + *used, basic, count);
        weft_cursor_unpack(to, staging, count * basic->size);
        *used += count * weft_external32_bytes(basic);
    }
    return WEFT_SUCCESS;
}

int64_t weft_external32_bytes(const weft_datatype *type)
{
    return type->layout->external_bytes;
}

int weft_external32_size_of(weft_datatype *basic, void *context, int64_t *bytes)
{
    (void)context;
    *bytes = weft_external32_bytes(basic);
    return WEFT_SUCCESS;
}
