/* MPI_Pack and its relatives. The native packed form is the data alone, as a message carries it. */
#include <inttypes.h>

#include "datatype/layout.h"

static int total_bytes(int64_t count, int64_t each, int64_t *bytes)
{
    if (__builtin_mul_overflow(count, each, bytes))
        return weft_error(WEFT_ERR_COUNT, "the size of %" PRId64 " items does not fit in 64 bits",
                          count);
    return WEFT_SUCCESS;
}

static int check_span(const void *packed, int64_t size, int64_t position, int64_t bytes)
{
    if (position < 0 || position > size)
        return weft_error(WEFT_ERR_ARG,
                          "position is %" PRId64 ", but the packed buffer has %" PRId64 " bytes",
                          position, size);
    if (bytes > size - position)
        return weft_error(WEFT_ERR_TRUNCATE,
                          "the data takes %" PRId64 " bytes, but the packed buffer has %" PRId64
                          " after position %" PRId64,
                          bytes, size - position, position);
    if (!packed && bytes > 0)
        return weft_error(WEFT_ERR_BUFFER, "the packed buffer is NULL");
    return WEFT_SUCCESS;
}

static char *byte_at(const void *packed, int64_t position)
{
    return (char *)((uintptr_t)packed + (uintptr_t)position);
}

int weft_pack_size(int64_t count, weft_datatype *type, weft_comm *comm, int64_t *size)
{
    (void)comm;
    return total_bytes(count, type->size, size);
}

int weft_pack(const void *data, int64_t count, weft_datatype *type, void *packed, int64_t size,
              int64_t *position, weft_comm *comm)
{
    int64_t bytes;
    WEFT_TRY(weft_pack_size(count, type, comm, &bytes));
    WEFT_TRY(check_span(packed, size, *position, bytes));
    weft_cursor cursor = weft_cursor_of(data, count, type);
    weft_cursor_pack(&cursor, byte_at(packed, *position), bytes);
    *position += bytes;
    return WEFT_SUCCESS;
}

int weft_unpack(const void *packed, int64_t size, int64_t *position, void *data, int64_t count,
                weft_datatype *type, weft_comm *comm)
{
    int64_t bytes;
    WEFT_TRY(weft_pack_size(count, type, comm, &bytes));
    WEFT_TRY(check_span(packed, size, *position, bytes));
    weft_cursor cursor = weft_cursor_of(data, count, type);
    weft_cursor_unpack(&cursor, byte_at(packed, *position), bytes);
    *position += bytes;
    return WEFT_SUCCESS;
}

int weft_pack_external_size(const char *datarep, int64_t count, weft_datatype *type, int64_t *size)
{
    if (strcmp(datarep, "external32") != 0)
        return weft_error(WEFT_ERR_UNSUPPORTED_DATAREP,
                          "datarep is \"%s\", but data can be packed only as \"external32\"",
                          datarep);
    return total_bytes(count, weft_external32_bytes(type), size);
}

int weft_pack_external(const char *datarep, const void *data, int64_t count, weft_datatype *type,
                       void *packed, int64_t size, int64_t *position)
{
    int64_t bytes;
    WEFT_TRY(weft_pack_external_size(datarep, count, type, &bytes));
    WEFT_TRY(check_span(packed, size, *position, bytes));
    weft_cursor cursor = weft_cursor_of(data, count, type);
    WEFT_TRY(weft_external32_pack(&cursor, type, byte_at(packed, *position), bytes, &bytes));
    *position += bytes;
    return WEFT_SUCCESS;
}

int weft_unpack_external(const char *datarep, const void *packed, int64_t size, int64_t *position,
                         void *data, int64_t count, weft_datatype *type)
{
    int64_t bytes;
    WEFT_TRY(weft_pack_external_size(datarep, count, type, &bytes));
    WEFT_TRY(check_span(packed, size, *position, bytes));
    weft_cursor cursor = weft_cursor_of(data, count, type);
    WEFT_TRY(weft_external32_unpack(&cursor, type, byte_at(packed, *position), bytes, &bytes));
    *position += bytes;
    return WEFT_SUCCESS;
}
