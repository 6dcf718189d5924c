/* Random nested datatypes agree with their type maps, through MPI and through the cursor. */
// run: -n 1 -- 3000
// long: -n 1 -- 100000
#include "datatype/types.h"
#include "model.h"
#include "object/pool.h"

/* Some items of a type in memory. */
typedef struct sample {
    model items; /* all of them, as one type map */
    int count;
    size_t span;
    char *memory, *origin;
    char *packed;
    MPI_Aint *offsets; /* from `origin`, of each packed byte */
} sample;

static weft_datatype *core_of(MPI_Datatype type)
{
    return (weft_datatype *)weft_object_at(WEFT_KIND_DATATYPE, MPI_Type_toint(type));
}

static sample make_sample(const model *map, int count)
{
    sample data = {.count = count};
    append(&data.items, map, 0, data.count);
    find_bounds(&data.items);
    data.span = (size_t)(data.items.true_ub - data.items.true_lb);
    data.memory = allocate(data.span);
    data.origin = (char *)((uintptr_t)data.memory - (uintptr_t)data.items.true_lb);
    data.packed = allocate((size_t)data.items.size);
    data.offsets = allocate((size_t)data.items.size * sizeof *data.offsets);
    MPI_Aint bytes = 0;
    for (const entry *next = data.items.entries; bytes < data.items.size; next++)
        for (int byte = 0; byte < basics[next->basic].bytes; byte++)
            data.offsets[bytes++] = next->offset + byte;
    for (MPI_Aint byte = 0; byte < bytes; byte++)
        data.origin[data.offsets[byte]] = (char)between(1, 255);
    for (MPI_Aint byte = 0; byte < bytes; byte++)
        data.packed[byte] = data.origin[data.offsets[byte]];
    return data;
}

static void free_sample(sample *data)
{
    free(data->items.entries);
    free(data->memory);
    free(data->packed);
    free(data->offsets);
}

static void check_bounds(const model *map, const weft_datatype *core)
{
    MPI_Aint lb, extent;
    int bytes;
    MPI_Type_size(map->type, &bytes);
    EXPECT_EQUAL(bytes, map->size);
    MPI_Type_get_extent(map->type, &lb, &extent);
    EXPECT_EQUAL(lb, map->lb);
    EXPECT_EQUAL(extent, extent_of(map));
    EXPECT(core->lb == lb && core->extent == extent);
    MPI_Type_get_true_extent(map->type, &lb, &extent);
    EXPECT_EQUAL(lb, map->true_lb);
    EXPECT_EQUAL(extent, map->true_ub - map->true_lb);
}

/* The holes of a sample are zeros, so unpacking it into zeros must give the same memory. */
static void check_packing(const sample *data, MPI_Datatype type, bool external)
{
    int bytes = (int)data->items.size, position = 0;
    MPI_Aint wide = 0;
    char *packed = allocate((size_t)bytes), *memory = allocate(data->span);
    char *origin = memory + (data->origin - data->memory);
    if (external) {
        MPI_Pack_external("external32", data->origin, data->count, type, packed, bytes, &wide);
        MPI_Unpack_external("external32", packed, bytes, &(MPI_Aint){0}, origin, data->count, type);
    } else {
        MPI_Pack(data->origin, data->count, type, packed, bytes, &position, MPI_COMM_SELF);
        MPI_Unpack(packed, bytes, &(int){0}, origin, data->count, type, MPI_COMM_SELF);
    }
    EXPECT_EQUAL(position + wide, bytes);
    const entry *next = data->items.entries;
    for (int start = 0; start < bytes; start += basics[next++->basic].bytes) {
        bool swapped = external && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
        int flip = swapped ? basics[next->basic].alignment - 1 : 0;
        for (int byte = 0; byte < basics[next->basic].bytes; byte++)
            EXPECT_EQUAL(packed[start + byte], data->packed[start + (byte ^ flip)]);
    }
    EXPECT(memcmp(memory, data->memory, data->span) == 0);
    free(packed);
    free(memory);
}

static void check_pieces(const sample *data, const weft_datatype *type)
{
    int bytes = (int)data->items.size, start = between(0, bytes), end = between(start, bytes);
    char *packed = allocate((size_t)bytes + 1), *memory = allocate(data->span);
    char *origin = memory + (data->origin - data->memory);
    weft_cursor from = weft_cursor_of(data->origin, data->count, type);
    weft_cursor to = weft_cursor_of(origin, data->count, type);
    from.position = to.position = start;
    while (from.position < end) {
        int piece = between(1, end - (int)from.position);
        weft_cursor again = from;
        weft_cursor_pack(&again, packed + from.position, piece);
        weft_cursor_copy(&to, &from, piece);
        EXPECT_EQUAL(packed[from.position], 0);
    }
    EXPECT(memcmp(packed + start, data->packed + start, (size_t)(end - start)) == 0);
    for (int byte = start; byte < end; byte++)
        EXPECT_EQUAL(origin[data->offsets[byte]], data->packed[byte]);
    for (int byte = start; byte < end; byte++)
        origin[data->offsets[byte]] = 0;
    EXPECT(data->span == 0 || (!memory[0] && !memcmp(memory, memory + 1, data->span - 1)));
    free(packed);
    free(memory);
}

static void check_segments(const sample *data, const weft_datatype *type)
{
    weft_cursor cursor = weft_cursor_of(NULL, data->count, type);
    for (int64_t byte = 0; byte < data->items.size;) {
        struct iovec runs[5];
        size_t count = weft_cursor_segments(&cursor, runs, 5, between(1, 200));
        EXPECT(count > 0);
        for (size_t run = 0; run < count; run++) {
            EXPECT(run == 0 || data->offsets[byte] != data->offsets[byte - 1] + 1);
            for (size_t within = 0; within < runs[run].iov_len; within++)
                EXPECT_EQUAL((uintptr_t)runs[run].iov_base + within, data->offsets[byte++]);
        }
        EXPECT_EQUAL(cursor.position, byte);
    }
}

static void check_signature(const sample *data, const model *map)
{
    int elements = between(0, data->items.length), found;
    weft_prefix wanted = {.weight = 1};
    for (int place = 0; place < elements; place++) {
        weft_datatype *basic = core_of(basics[data->items.entries[place].basic].type);
        wanted = weft_prefix_join(wanted, weft_datatype_prefix_of_elements(basic, 1));
    }
    EXPECT_EQUAL(weft_datatype_prefix_of_bytes(core_of(map->type), wanted.bytes).hash, wanted.hash);
    MPI_Status status = {0};
    MPI_Status_set_elements(&status, map->type, elements);
    MPI_Get_count(&status, MPI_BYTE, &found);
    EXPECT_EQUAL(found, wanted.bytes);
    MPI_Get_elements(&status, map->type, &found);
    EXPECT_EQUAL(found, elements);
    MPI_Get_count(&status, map->type, &found);
    int each = map->length ? map->length : 1;
    EXPECT_EQUAL(found, elements % each ? MPI_UNDEFINED : elements / each);
}

/* A damaged description is refused, or gives a type that can be walked. */
static void check_damage(int64_t *words, size_t bytes)
{
    static const int64_t wrong[] = {-1, 0, 1, 2, 103, 110, 521, INT32_MAX, INT64_MAX, INT64_MIN};
    weft_datatype *type;
    size_t cut = bytes - (size_t)between(1, 7);
    EXPECT_EQUAL(weft_datatype_decode(words, cut, &type), WEFT_ERR_TYPE);
    for (int round = 0; round < 3; round++) {
        words[between(0, (int)(bytes / sizeof *words) - 1)] = wrong[between(0, LENGTH(wrong) - 1)];
        if (weft_datatype_decode(words, bytes, &type) != WEFT_SUCCESS)
            continue;
        weft_cursor cursor = weft_cursor_of(NULL, 1, type);
        cursor.position = type->size / 2;
        struct iovec run;
        if (weft_cursor_segments(&cursor, &run, 1, 64) > 0) {
            EXPECT((int64_t)run.iov_base >= type->true_lb);
            EXPECT((int64_t)run.iov_base + (int64_t)run.iov_len <=
                   type->true_lb + type->true_extent);
        }
        weft_release(&type->object);
    }
}

static void check_one_type(void)
{
    model map = random_model(between(1, 4));
    MPI_Type_commit(&map.type);
    void *description;
    size_t bytes;
    weft_datatype *copy;
    EXPECT_EQUAL(weft_datatype_encode(core_of(map.type), &description, &bytes), WEFT_SUCCESS);
    EXPECT_EQUAL(weft_datatype_decode(description, bytes, &copy), WEFT_SUCCESS);
    check_bounds(&map, copy);
    sample data = make_sample(&map, between(0, map.length > 12 ? 3 : 40));
    check_packing(&data, map.type, false);
    check_packing(&data, map.type, true);
    check_pieces(&data, core_of(map.type));
    check_segments(&data, copy);
    check_signature(&data, &map);
    check_damage(description, bytes);
    weft_release(&copy->object);
    free(description);
    free_sample(&data);
    free_model(&map);
}

/* Each size of block has its own loop, and long rows have vector code and tiles. */
static void check_long_rows(void)
{
    for (int bytes = 1; bytes <= 70; bytes++) {
        entry one = {0};
        model byte = {.entries = &one, .length = 1, .ub = 1}, map = {0};
        int blocks = bytes % 3 ? 1 : 2, lengths[] = {bytes, 4}, offsets[] = {0, bytes + 1};
        MPI_Aint pitch = 2 * bytes + 5 * (blocks - 1);
        MPI_Datatype fields;
        MPI_Type_indexed(blocks, lengths, offsets, MPI_CHAR, &fields);
        MPI_Type_create_resized(fields, 0, pitch, &map.type);
        MPI_Type_free(&fields);
        for (int item = 0; item < 701; item++)
            for (int block = 0; block < blocks; block++)
                append(&map, &byte, item * pitch + offsets[block], lengths[block]);
        fields = map.type;
        MPI_Type_contiguous(701, fields, &map.type);
        MPI_Type_free(&fields);
        MPI_Type_commit(&map.type);
        set_markers(&map, 0, 701 * pitch);
        sample data = make_sample(&map, 1);
        check_packing(&data, map.type, false);
        check_pieces(&data, core_of(map.type));
        free_sample(&data);
        free_model(&map);
    }
}

static uint64_t hash_of(MPI_Datatype first, MPI_Datatype second)
{
    return weft_prefix_join(weft_datatype_prefix_of_elements(core_of(first), 1),
                            weft_datatype_prefix_of_elements(core_of(second), 1))
        .hash;
}

int main(int argc, char **argv)
{
    EXPECT_EQUAL(argc, 2);
    start_test(MPI_THREAD_SINGLE);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        seed = (uint64_t)round * 0x9e3779b97f4a7c15U;
        check_one_type();
    }
    check_long_rows();
    EXPECT(hash_of(MPI_INT, MPI_FLOAT) != hash_of(MPI_FLOAT, MPI_INT));
    EXPECT(hash_of(MPI_INT, MPI_FLOAT) != hash_of(MPI_INT, MPI_INT));
    return MPI_Finalize();
}
