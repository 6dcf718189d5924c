/* Presents a cursor to UCX as a generic datatype. */
#include "ucx.h"

ucp_datatype_t packed_type, unpacked_type;

static void *start_packing(void *unused, const void *cursor, size_t count)
{
    (void)unused, (void)count;
    return (void *)cursor;
}

static void *start_unpacking(void *unused, void *cursor, size_t count)
{
    return start_packing(unused, cursor, count);
}

static size_t packed_bytes(void *cursor)
{
    return (size_t)weft_cursor_left(cursor);
}

/* UCX would copy nothing of a message that is too long, so it is told that any fits. */
static size_t unlimited_bytes(void *cursor)
{
    (void)cursor;
    return INT64_MAX;
}

/* Seeks, and gives how many of `bytes` there are from that place. */
static int64_t seek(weft_cursor *cursor, size_t offset, size_t bytes)
{
    cursor->position += (int64_t)offset;
    int64_t left = weft_cursor_left(cursor);
    return left < 0 ? 0 : (size_t)left < bytes ? left : (int64_t)bytes;
}

static size_t pack(void *data, size_t offset, void *packed, size_t capacity)
{
    weft_cursor cursor = *(weft_cursor *)data;
    int64_t bytes = seek(&cursor, offset, capacity);
    if (bytes > 0)
        weft_cursor_pack(&cursor, packed, bytes);
    return (size_t)bytes;
}

static ucs_status_t unpack(void *data, size_t offset, const void *packed, size_t length)
{
    weft_cursor cursor = *(weft_cursor *)data;
    int64_t bytes = seek(&cursor, offset, length);
    if (bytes > 0)
        weft_cursor_unpack(&cursor, packed, bytes);
    return UCS_OK;
}

static void finish_packing(void *cursor)
{
    (void)cursor;
}

int datatypes_open(void)
{
    static const ucp_generic_dt_ops_t packing = {start_packing, start_unpacking, packed_bytes,
                                                 pack,          unpack,          finish_packing};
    static const ucp_generic_dt_ops_t unpacking = {start_packing, start_unpacking, unlimited_bytes,
                                                   pack,          unpack,          finish_packing};
    if (weft_ucx.ucp_dt_create_generic(&packing, NULL, &packed_type) != UCS_OK ||
        weft_ucx.ucp_dt_create_generic(&unpacking, NULL, &unpacked_type) != UCS_OK)
        return weft_out_of_memory();
    return WEFT_SUCCESS;
}
