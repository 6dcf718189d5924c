/* Describes the data within an array section by a datatype, so that nothing is copied. */
#include "sections.h"

#include <stdlib.h>

#include "datatype/types.h"
#include "thunk.h"
#include <weft/process.h>
#include <weft/util.h>

section section_of(const CFI_cdesc_t *array)
{
    section shape = {.base = array->base_addr, .run = (int64_t)array->elem_len};
    shape.bytes = shape.run;
    for (const CFI_dim_t *dim = array->dim; dim < array->dim + array->rank; dim++) {
        if (shape.dimensions == 0 && dim->sm == shape.run) {
            shape.run *= dim->extent;
        } else if (dim->extent != 1) {
            shape.extents[shape.dimensions] = dim->extent;
            shape.strides[shape.dimensions++] = dim->sm;
        }
        shape.bytes *= weft_max(dim->extent, 0);
    }
    if (shape.bytes == 0)
        shape.dimensions = 0;
    return shape;
}

int64_t section_offset(const section *shape, int64_t position)
{
    int64_t offset = position % shape->run, rest = position / shape->run;
    for (int index = 0; index < shape->dimensions; rest /= shape->extents[index++])
        offset += rest % shape->extents[index] * shape->strides[index];
    return offset;
}

/* The bytes in the first so many dimensions. */
static int64_t slab_bytes(const section *shape, int dimensions)
{
    return dimensions ? shape->extents[dimensions - 1] * slab_bytes(shape, dimensions - 1)
                      : shape->run;
}

static int released(int error, weft_datatype *type)
{
    weft_release(&type->object);
    return error;
}

/* Makes a type for the first `bytes` of a slab, where `item` has no holes and runs hold whole ones.
 */
static int cover_evenly(const section *shape, int dimensions, int64_t bytes, weft_datatype *item,
                        weft_datatype **made)
{
    if (dimensions-- == 0)
        return weft_type_contiguous(bytes / item->size, item, made, false);
    int64_t slab = slab_bytes(shape, dimensions), stride = shape->strides[dimensions];
    weft_datatype *whole, *parts[2];
    WEFT_TRY(cover_evenly(shape, dimensions, slab, item, &whole));
    WEFT_TRY(
        released(weft_type_create_hvector(bytes / slab, 1, stride, whole, made, false), whole));
    if (bytes % slab == 0)
        return WEFT_SUCCESS;
    parts[0] = *made;
    int error = cover_evenly(shape, dimensions, bytes % slab, item, &parts[1]);
    if (error)
        return released(error, parts[0]);
    weft_integers ones = {(int[]){1, 1}, false};
    weft_integers offsets = {(int64_t[]){0, bytes / slab * stride}, true};
    error = weft_type_create_struct(2, ones, offsets, parts, made, false);
    return released(released(error, parts[0]), parts[1]);
}

/* The blocks of a struct type. Without the arrays they are only counted. */
typedef struct block_list {
    int64_t count;
    int64_t *lengths, *offsets;
    weft_datatype **types;
} block_list;

/* An accumulate needs a pair such as MPI_DOUBLE_INT as one element, not as its members. */
static bool starts_whole_pair(const weft_datatype *type, const weft_datatype *member,
                              int64_t position, int64_t available)
{
    const weft_datatype *pair = type->element;
    return pair && pair->size > member->size && position % pair->size == 0 &&
           pair->true_extent <= available;
}

static int list_blocks(const section *shape, int64_t count, weft_datatype *type, block_list *blocks)
{
    weft_cursor cursor = weft_cursor_of(NULL, count, type);
    for (blocks->count = 0; weft_cursor_left(&cursor) > 0; blocks->count++) {
        weft_datatype *basic;
        struct iovec piece;
        int64_t position = cursor.position, length = weft_datatype_run_at(type, position, &basic);
        weft_cursor_segments(&cursor, &piece, 1, shape->run);
        int64_t start = (intptr_t)piece.iov_base, available = shape->run - start % shape->run;
        if (starts_whole_pair(type, basic, position, available)) {
            basic = type->element;
            available = length = 1;
        } else {
            available = weft_min(available, (int64_t)piece.iov_len) / basic->size;
        }
        if (available == 0)
            return weft_error(WEFT_ERR_TYPE, "an element of %s would lie across a gap of the array",
                              weft_datatype_label(basic));
        length = weft_min(length, available);
        cursor.position = position + length * basic->size;
        if (blocks->types) {
            blocks->lengths[blocks->count] = length;
            blocks->offsets[blocks->count] = section_offset(shape, start);
            blocks->types[blocks->count] = basic;
        }
    }
    return WEFT_SUCCESS;
}

static int cover_in_blocks(const section *shape, int64_t count, weft_datatype *type,
                           weft_datatype **made)
{
    block_list blocks = {0};
    WEFT_TRY(list_blocks(shape, count, type, &blocks));
    blocks.lengths = calloc((size_t)blocks.count, 2 * sizeof(int64_t) + sizeof(weft_datatype *));
    if (!blocks.lengths)
        return weft_out_of_memory();
    blocks.offsets = blocks.lengths + blocks.count;
    blocks.types = (weft_datatype **)(blocks.offsets + blocks.count);
    list_blocks(shape, count, type, &blocks);
    int error =
        weft_type_create_struct(blocks.count, (weft_integers){blocks.lengths, true},
                                (weft_integers){blocks.offsets, true}, blocks.types, made, false);
    free(blocks.lengths);
    return error;
}

/* An item for cover_evenly that the type consists of, or NULL. */
static weft_datatype *even_item(const section *shape, weft_datatype *type)
{
    weft_datatype *item = shape->run % type->size == 0 ? type : type->element;
    bool is_even = type->contiguous && type->true_lb == 0 && item && item->contiguous &&
                   shape->run % item->size == 0;
    return is_even ? item : NULL;
}

static int cover(const section *shape, int64_t count, weft_datatype *type, weft_datatype **made)
{
    weft_datatype *item = even_item(shape, type);
    if (item)
        return cover_evenly(shape, shape->dimensions, count * type->size, item, made);
    return cover_in_blocks(shape, count, type, made);
}

static int check_bounds(const char *name, const section *shape, int partitions, int64_t count,
                        const weft_datatype *type)
{
    __int128 last = ((__int128)partitions * count - 1) * type->extent;
    if (count > shape->bytes || type->true_lb + weft_min(last, 0) < 0 ||
        type->true_lb + type->true_extent + weft_max(last, 0) > shape->bytes)
        return weft_error(WEFT_ERR_BUFFER,
                          "%s is an array section of %" PRId64 " bytes, and %" PRId64
                          " of %s%s do not lie within it",
                          name, shape->bytes, count, weft_datatype_label(type),
                          partitions > 1 ? " for each partition" : "");
    return WEFT_SUCCESS;
}

static int cover_partition(const char *name, const section *shape, int64_t count,
                           weft_datatype *type, weft_datatype **made)
{
    int last = shape->dimensions - 1;
    int64_t bytes = count * type->extent, slab = slab_bytes(shape, last);
    if (bytes % slab != 0)
        return weft_error(WEFT_ERR_BUFFER,
                          "%s is an array section, so a partition must be whole steps of its last "
                          "dimension: %" PRId64 " bytes are no multiple of %" PRId64,
                          name, bytes, slab);
    weft_datatype *first;
    WEFT_TRY(cover(shape, count, type, &first));
    int64_t extent = bytes / slab * shape->strides[last];
    return released(weft_type_create_resized(first, 0, extent, made, false), first);
}

static int describe(const char *name, const section *shape, int partitions, int64_t count,
                    weft_datatype *type, weft_datatype **made)
{
    WEFT_TRY(check_bounds(name, shape, partitions, count, type));
    return partitions > 1 ? cover_partition(name, shape, count, type, made)
                          : cover(shape, count, type, made);
}

/* Gives the call a handle for a type that was made, which end_sections takes back. */
static int lend(section_list *list, weft_datatype *made, int *datatype)
{
    int error = weft_type_commit(made);
    if (error)
        return released(error, made);
    hand_out(WEFT_KIND_DATATYPE, list->types[list->type_count++] = made);
    *datatype = index_of(WEFT_KIND_DATATYPE, made);
    return WEFT_SUCCESS;
}

/* Bad counts and datatypes are left for the C binding to refuse. */
static weft_datatype *type_with_data(int datatype)
{
    weft_datatype *type = object_of(WEFT_KIND_DATATYPE, datatype);
    return type && type->committed && type->size > 0 ? type : NULL;
}

bool describe_section(section_list *list, const char *name, const CFI_cdesc_t *array,
                      int partitions, int64_t count, int *datatype)
{
    section shape = section_of(array);
    if (list->error || shape.dimensions == 0 || partitions <= 0 || count <= 0)
        return false;
    weft_enter();
    weft_datatype *type = type_with_data(*datatype), *made;
    if (type && !(list->error = describe(name, &shape, partitions, count, type, &made)))
        list->error = lend(list, made, datatype);
    weft_leave();
    return type != NULL;
}

bool describe_blocks(section_list *list, const char *name, const CFI_cdesc_t *array, int64_t count,
                     int *datatype)
{
    section shape = section_of(array);
    if (list->error || shape.dimensions == 0 || count <= 0)
        return false;
    weft_enter();
    weft_datatype *type = type_with_data(*datatype), *made;
    bool repeats = type && even_item(&shape, type) && count <= shape.bytes / type->size &&
                   count * type->size % slab_bytes(&shape, shape.dimensions - 1) == 0;
    if (repeats && !(list->error = cover_partition(name, &shape, count, type, &made)))
        list->error = lend(list, made, datatype);
    weft_leave();
    return repeats;
}

void check_single_item(section_list *list, const char *name, const CFI_cdesc_t *array, int datatype)
{
    section shape = section_of(array);
    weft_enter();
    const weft_datatype *type = object_of(WEFT_KIND_DATATYPE, datatype);
    if (!list->error && shape.dimensions > 0 && type && type->true_extent > shape.run)
        list->error = weft_error(WEFT_ERR_BUFFER, "%s is an array section with a gap within one %s",
                                 name, weft_datatype_label(type));
    weft_leave();
}

void refuse_section(section_list *list, const char *name, const CFI_cdesc_t *array)
{
    if (section_of(array).dimensions > 0)
        list->error = weft_error(WEFT_ERR_BUFFER,
                                 "%s is an array section with gaps, but must be contiguous", name);
}

void end_sections(section_list *list, const int *request)
{
    weft_enter();
    for (int index = 0; index < list->type_count; index++)
        take_back(WEFT_KIND_DATATYPE, list->types[index]);
    if (list->staged)
        end_staging(list->staged, request ? object_of(WEFT_KIND_REQUEST, *request) : NULL);
    weft_leave();
}

void *native_descriptor(CFI_cdesc_t *array, gfortran_array *native)
{
    if (array->version != CFI_VERSION) /* flang has only one form of descriptor */
        return array;
    /* gfortran numbers the types alike in both descriptors, but for these two. */
    enum { NATIVE_DERIVED = 5, NATIVE_CHARACTER = 6 };
    int type = array->type & CFI_type_mask;
    native->type = (signed char)(type == CFI_type_struct      ? NATIVE_DERIVED
                                 : type == CFI_type_Character ? NATIVE_CHARACTER
                                                              : type);
    native->base = array->base_addr;
    native->element_bytes = array->elem_len;
    native->rank = array->rank;
    native->span = array->elem_len ? (ptrdiff_t)array->elem_len : 1;
    for (int index = 0; index < array->rank; index++)
        if (array->dim[index].sm % native->span != 0)
            native->span = 1;
    for (int index = 0; index < array->rank; index++) {
        native->dimensions[index].stride = array->dim[index].sm / native->span;
        native->dimensions[index].lower = 1;
        native->dimensions[index].upper = array->dim[index].extent;
        native->offset -= native->dimensions[index].stride;
    }
    return native;
}

CFI_cdesc_t *standard_descriptor(const gfortran_array *native, descriptor_space *space)
{
    CFI_cdesc_t *array = (CFI_cdesc_t *)space;
    if (native->version != 0)
        weft_runtime_abort(EXIT_FAILURE, "the program uses MPICH's mpi_f08, but was not compiled "
                                         "by gfortran 8 or later; build it again with Weft");
    array->base_addr = native->base;
    array->elem_len = native->element_bytes;
    array->rank = native->rank;
    for (int index = 0; index < native->rank; index++) {
        ptrdiff_t extent = native->dimensions[index].upper - native->dimensions[index].lower + 1;
        array->dim[index].extent = weft_max(extent, 0);
        array->dim[index].sm = native->dimensions[index].stride * native->span;
    }
    return array;
}
