/* Random nested datatypes, each with its type map written out as the standard defines it. */
#ifndef TESTS_DATATYPES_MODEL_H
#define TESTS_DATATYPES_MODEL_H

#include "harness/expect.h"

static const struct {
    MPI_Datatype type;
    int bytes, alignment;
} basics[] = {
    {MPI_CHAR, 1, 1},  {MPI_SHORT, 2, 2},  {MPI_INT, 4, 4},
    {MPI_FLOAT, 4, 4}, {MPI_DOUBLE, 8, 8}, {MPI_C_DOUBLE_COMPLEX, 16, 8},
};

typedef struct entry {
    int basic;
    MPI_Aint offset;
} entry;

typedef struct model {
    MPI_Datatype type;
    entry *entries;
    int length;
    bool marked; /* it has lb and ub markers */
    MPI_Aint lb, ub, true_lb, true_ub, size;
} model;

static uint64_t seed;

static inline int between(int low, int high)
{
    return low + (int)random_below(&seed, (uint64_t)high - (uint64_t)low + 1);
}

static inline MPI_Aint extent_of(const model *map)
{
    return map->ub - map->lb;
}

/* Appends `count` consecutive items of `old`. */
static inline void append(model *map, const model *old, MPI_Aint offset, int count)
{
    size_t length = (size_t)map->length + (size_t)count * (size_t)old->length;
    map->entries = realloc(map->entries, (length + 1) * sizeof(entry));
    EXPECT(map->entries != NULL);
    for (int item = 0; item < count; item++, offset += extent_of(old)) {
        for (int place = 0; place < old->length; place++)
            map->entries[map->length++] =
                (entry){old->entries[place].basic, old->entries[place].offset + offset};
        if (old->marked && (!map->marked || old->lb + offset < map->lb))
            map->lb = old->lb + offset;
        if (old->marked && (!map->marked || old->ub + offset > map->ub))
            map->ub = old->ub + offset;
        map->marked |= old->marked;
    }
}

static inline void set_markers(model *map, MPI_Aint lb, MPI_Aint extent)
{
    map->marked = true;
    map->lb = lb;
    map->ub = lb + extent;
}

static inline void find_bounds(model *map)
{
    int alignment = 1;
    for (int place = 0; place < map->length; place++) {
        entry next = map->entries[place];
        MPI_Aint end = next.offset + basics[next.basic].bytes;
        if (place == 0 || next.offset < map->true_lb)
            map->true_lb = next.offset;
        if (place == 0 || end > map->true_ub)
            map->true_ub = end;
        if (basics[next.basic].alignment > alignment)
            alignment = basics[next.basic].alignment;
        map->size += basics[next.basic].bytes;
    }
    if (map->marked)
        return;
    map->lb = map->true_lb;
    for (map->ub = map->true_ub; extent_of(map) % alignment;)
        map->ub++;
}

static inline void free_model(model *map)
{
    for (int basic = 0; basic < LENGTH(basics); basic++)
        if (map->type == basics[basic].type)
            map->type = MPI_DATATYPE_NULL;
    if (map->type != MPI_DATATYPE_NULL)
        MPI_Type_free(&map->type);
    free(map->entries);
}

static model random_model(int depth);

enum { MOST_BLOCKS = 4 };

static inline void make_strided(model *map, const model *old)
{
    int count = between(0, old->length > 8 ? 3 : 20), length = between(0, 7) ? between(1, 2) : 0;
    MPI_Aint stride = between(-4, 4);
    if (between(0, 1)) {
        MPI_Type_vector(count, length, (int)stride, old->type, &map->type);
        stride *= extent_of(old);
    } else {
        stride = between(-70, 70);
        MPI_Type_create_hvector(count, length, stride, old->type, &map->type);
    }
    for (int block = 0; block < count; block++)
        append(map, old, block * stride, length);
}

static inline void make_indexed(model *map, const model *old)
{
    int count = between(0, MOST_BLOCKS), lengths[MOST_BLOCKS], steps[MOST_BLOCKS];
    MPI_Aint offsets[MOST_BLOCKS];
    bool in_bytes = between(0, 1), one_length = between(0, 1), regular = !between(0, 3);
    for (int block = 0; block < MOST_BLOCKS; block++) {
        lengths[block] = block > 0 && (one_length || regular) ? lengths[0] : between(0, 3);
        steps[block] = regular ? 1 + 3 * block : between(-6, 6);
        offsets[block] = steps[block] * (in_bytes ? 12 : extent_of(old));
    }
    if (in_bytes && one_length)
        MPI_Type_create_hindexed_block(count, lengths[0], offsets, old->type, &map->type);
    else if (in_bytes)
        MPI_Type_create_hindexed(count, lengths, offsets, old->type, &map->type);
    else if (one_length)
        MPI_Type_create_indexed_block(count, lengths[0], steps, old->type, &map->type);
    else
        MPI_Type_indexed(count, lengths, steps, old->type, &map->type);
    for (int block = 0; block < count; block++)
        append(map, old, offsets[block], lengths[block]);
}

static inline void make_struct(model *map, int depth)
{
    int count = between(0, MOST_BLOCKS), lengths[MOST_BLOCKS] = {0};
    MPI_Aint offsets[MOST_BLOCKS] = {0}, end = 0;
    MPI_Datatype types[MOST_BLOCKS] = {0};
    model fields[MOST_BLOCKS];
    for (int block = 0; block < count; block++) {
        fields[block] = random_model(between(0, depth));
        types[block] = fields[block].type;
        lengths[block] = between(0, 3);
        offsets[block] = between(0, 1) ? end : between(-90, 90);
        end = offsets[block] + lengths[block] * extent_of(&fields[block]);
        append(map, &fields[block], offsets[block], lengths[block]);
    }
    MPI_Type_create_struct(count, lengths, offsets, types, &map->type);
    for (int block = 0; block < count; block++)
        free_model(&fields[block]);
}

enum { MOST_DIMENSIONS = 3, LONGEST_SIDE = 7 };

typedef struct array {
    int ndims, order, sizes[MOST_DIMENSIONS];
    bool chosen[MOST_DIMENSIONS][LONGEST_SIDE];
} array;

static inline void choose_subarray(model *map, const model *old, array *array)
{
    int lengths[MOST_DIMENSIONS], starts[MOST_DIMENSIONS];
    for (int axis = 0; axis < array->ndims; axis++) {
        lengths[axis] = between(1, array->sizes[axis]);
        starts[axis] = between(0, array->sizes[axis] - lengths[axis]);
        for (int index = 0; index < lengths[axis]; index++)
            array->chosen[axis][starts[axis] + index] = true;
    }
    MPI_Type_create_subarray(array->ndims, array->sizes, lengths, starts, array->order, old->type,
                             &map->type);
}

static inline void choose_darray(model *map, const model *old, array *array)
{
    static const int ways[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int how[MOST_DIMENSIONS], arguments[MOST_DIMENSIONS], grid[MOST_DIMENSIONS];
    int processes = 1, process = 0;
    for (int axis = 0; axis < array->ndims; axis++) {
        how[axis] = ways[between(0, 2)];
        grid[axis] = how[axis] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
        int side = array->sizes[axis], place = between(0, grid[axis] - 1), extra = between(0, 2);
        int block = how[axis] == MPI_DISTRIBUTE_CYCLIC ? 1 : (side + grid[axis] - 1) / grid[axis];
        block += extra;
        arguments[axis] = extra ? block : MPI_DISTRIBUTE_DFLT_DARG;
        for (int index = 0; index < side; index++)
            array->chosen[axis][index] = index / block % grid[axis] == place;
        processes *= grid[axis];
        process = process * grid[axis] + place;
    }
    MPI_Type_create_darray(processes, process, array->ndims, array->sizes, how, arguments, grid,
                           array->order, old->type, &map->type);
}

static inline void make_array(model *map, const model *old)
{
    array array = {.ndims = between(1, old->length > 8 ? 1 : MOST_DIMENSIONS)};
    array.order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int cells = 1;
    for (int axis = 0; axis < array.ndims; axis++)
        cells *= array.sizes[axis] = between(1, LONGEST_SIDE);
    (between(0, 1) ? choose_subarray : choose_darray)(map, old, &array);
    for (int cell = 0; cell < cells; cell++) {
        bool chosen = true;
        for (int step = 0, rest = cell; step < array.ndims; step++) {
            int axis = array.order == MPI_ORDER_C ? array.ndims - 1 - step : step;
            chosen &= array.chosen[axis][rest % array.sizes[axis]];
            rest /= array.sizes[axis];
        }
        append(map, old, cell * extent_of(old), chosen);
    }
    set_markers(map, 0, cells * extent_of(old));
}

static inline void make_simple(model *map, const model *old)
{
    int kind = between(0, 3), count = kind == 0 ? between(0, 5) : 1;
    append(map, old, 0, count);
    if (kind == 0) {
        MPI_Type_contiguous(count, old->type, &map->type);
    } else if (kind == 1) {
        MPI_Type_dup(old->type, &map->type);
    } else {
        MPI_Aint lb = between(-9, 9);
        set_markers(map, lb, between(-20, 60));
        MPI_Type_create_resized(old->type, lb, extent_of(map), &map->type);
    }
}

/* It is not committed, and the types that it was made from are freed. */
static model random_model(int depth)
{
    static void (*const makers[])(model *, const model *) = {make_strided, make_indexed, make_array,
                                                             make_simple};
    model map = {0};
    int kind = between(0, LENGTH(makers));
    if (depth == 0) {
        entry only = {.basic = between(0, LENGTH(basics) - 1)};
        append(&map, &(model){.entries = &only, .length = 1}, 0, 1);
        map.type = basics[only.basic].type;
    } else if (kind == LENGTH(makers)) {
        make_struct(&map, depth - 1);
    } else {
        model old = random_model(depth - 1);
        makers[kind](&map, &old);
        free_model(&old);
    }
    find_bounds(&map);
    return map;
}

#endif
