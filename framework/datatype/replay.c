/* Rebuilds a type from its recipes: in another process, or for a file's data representation. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "datatype/layout.h"
#include "util/pool.h"

/* The distinct types within a type, each after those that it is made of. */
typedef struct part {
    const weft_datatype *type;
    int64_t place;
    struct part *next;
} part;

typedef struct inventory {
    void *tree;
    part *first, *last;
    int64_t count;
} inventory;

static int compare_parts(const void *first, const void *second)
{
    return ((const part *)first)->type->object.index - ((const part *)second)->type->object.index;
}

/* -1 if it is not there. */
static int64_t place_of(const inventory *inventory, const weft_datatype *type)
{
    part *const *found = tfind(&(part){.type = type}, &inventory->tree, compare_parts);
    return found ? (*found)->place : -1;
}

static weft_datatype *older_in_recipe(const weft_datatype *type, int64_t place)
{
    const weft_recipe *recipe = &type->layout->recipe;
    return place < recipe->type_count ? recipe->types[place] : NULL;
}

static bool is_listed(const weft_datatype *type, void *inventory)
{
    return place_of(inventory, type) >= 0;
}

static int add_part(weft_datatype *type, void *context)
{
    inventory *inventory = context;
    part *added = malloc(sizeof *added);
    if (added)
        *added = (part){.type = type, .place = inventory->count};
    if (!added || !tsearch(added, &inventory->tree, compare_parts)) {
        free(added);
        return weft_out_of_memory();
    }
    *(inventory->last ? &inventory->last->next : &inventory->first) = added;
    inventory->last = added;
    inventory->count++;
    return WEFT_SUCCESS;
}

static int collect(inventory *inventory, const weft_datatype *type)
{
    static const weft_type_visitor collector = {older_in_recipe, is_listed, add_part};
    return weft_datatype_traverse((weft_datatype *)type, &collector, inventory);
}

/* Commits and hands out the last of the types that were rebuilt, and drops the array. */
static int finish(int result, weft_datatype **made, int64_t count, weft_datatype **type)
{
    if (result == WEFT_SUCCESS)
        result = weft_type_commit(made[count - 1]);
    if (result == WEFT_SUCCESS)
        *type = made[--count];
    while (count > 0)
        weft_release(&made[--count]->object);
    free(made);
    return result;
}

/* A description is a row of these, each followed by its values and by the places of its types
   among the earlier records. A named type has its id in place of a combiner. */
typedef struct record {
    int64_t combiner, value_count, type_count;
} record;

enum { RECORD_WORDS = sizeof(record) / sizeof(int64_t) };

static int write_records(const inventory *inventory, void **description, size_t *bytes)
{
    size_t words = 0;
    for (const part *part = inventory->first; part; part = part->next) {
        const weft_recipe *recipe = &part->type->layout->recipe;
        words += RECORD_WORDS + (size_t)(recipe->value_count + recipe->type_count);
    }
    *bytes = words * sizeof(int64_t);
    int64_t *next = *description = calloc(words + 1, sizeof *next);
    if (!next)
        return weft_out_of_memory();
    for (const part *part = inventory->first; part; part = part->next) {
        const weft_recipe *recipe = &part->type->layout->recipe;
        *next++ = part->type->layout->name ? part->type->object.index : recipe->combiner;
        *next++ = recipe->value_count;
        *next++ = recipe->type_count;
        for (int64_t place = 0; place < recipe->value_count; place++)
            *next++ = recipe->values[place];
        for (int64_t place = 0; place < recipe->type_count; place++)
            *next++ = place_of(inventory, recipe->types[place]);
    }
    return WEFT_SUCCESS;
}

int weft_datatype_encode(const weft_datatype *type, void **description, size_t *bytes)
{
    inventory inventory = {0};
    int result = collect(&inventory, type);
    if (result == WEFT_SUCCESS)
        result = write_records(&inventory, description, bytes);
    tdestroy(inventory.tree, free);
    return result;
}

static int malformed(void)
{
    return weft_error(WEFT_ERR_TYPE, "another process's description of a datatype is malformed");
}

static int find_predefined(const weft_recipe *recipe, weft_datatype **type)
{
    const int64_t *values = recipe->values;
    int64_t count = recipe->value_count;
    if (recipe->combiner == WEFT_COMBINER_F90_INTEGER && count == 1)
        return weft_type_create_f90_integer((int)values[0], type);
    if (recipe->combiner == WEFT_COMBINER_F90_REAL && count == 2)
        return weft_type_create_f90_real((int)values[0], (int)values[1], type);
    if (recipe->combiner == WEFT_COMBINER_F90_COMPLEX && count == 2)
        return weft_type_create_f90_complex((int)values[0], (int)values[1], type);
    *type = (weft_datatype *)weft_object_at(WEFT_KIND_DATATYPE, recipe->combiner);
    if (*type)
        weft_retain(&(*type)->object);
    else if (recipe->combiner == WEFT_COMBINER_VALUE_INDEX && recipe->type_count == 2)
        WEFT_TRY(weft_type_get_value_index(recipe->types[0], recipe->types[1], type));
    return *type ? WEFT_SUCCESS : malformed();
}

static bool is_constructor(int combiner)
{
    return (combiner >= WEFT_COMBINER_DUP && combiner <= WEFT_COMBINER_DARRAY) ||
           combiner == WEFT_COMBINER_RESIZED;
}

/* Makes made[count] from the next record. */
static int read_record(weft_cursor *input, weft_datatype **made, int64_t count)
{
    record head;
    int64_t words = weft_cursor_left(input) / (int64_t)sizeof(int64_t) - RECORD_WORDS;
    if (words < 0)
        return malformed();
    weft_cursor_pack(input, &head, sizeof head);
    if (head.combiner < 0 || head.combiner >= WEFT_PREDEFINED_COUNT || head.value_count < 0 ||
        head.type_count < 0 || head.type_count > words - head.value_count)
        return malformed();
    weft_recipe recipe;
    WEFT_TRY(weft_recipe_start(&recipe, (int)head.combiner, head.value_count, head.type_count));
    weft_cursor_pack(input, recipe.values, head.value_count * (int64_t)sizeof(int64_t));
    for (int64_t place = 0, older; place < head.type_count; place++) {
        weft_cursor_pack(input, &older, sizeof older);
        if (older < 0 || older >= count) {
            weft_recipe_discard(&recipe);
            return malformed();
        }
        recipe.types[place] = made[older];
    }
    if (is_constructor(recipe.combiner))
        return weft_recipe_build(&recipe, &made[count]);
    int result = find_predefined(&recipe, &made[count]);
    weft_recipe_discard(&recipe);
    return result;
}

int weft_datatype_decode(const void *description, size_t bytes, weft_datatype **type)
{
    weft_cursor input = weft_cursor_of_bytes(description, (int64_t)bytes);
    weft_datatype **made = calloc(bytes / sizeof(record) + 1, sizeof(weft_datatype *));
    if (!made)
        return weft_out_of_memory();
    int64_t count = 0;
    int result;
    do {
        result = read_record(&input, made, count);
        count += result == WEFT_SUCCESS;
    } while (result == WEFT_SUCCESS && weft_cursor_left(&input) > 0);
    return finish(result, made, count, type);
}

static int represent_predefined(const weft_datatype *type, weft_size_function *size_of,
                                void *context, weft_datatype **layout)
{
    weft_datatype *byte = WEFT_TYPE(BYTE);
    weft_datatype *const *halves = type->layout->shape.types;
    int64_t total = 0;
    for (int half = 0; half < (halves ? 2 : 1); half++) {
        weft_datatype *basic = halves ? halves[half] : type->element;
        int64_t bytes;
        WEFT_TRY(size_of(basic, context, &bytes));
        if (bytes <= 0 || __builtin_add_overflow(total, bytes, &total))
            return weft_error(WEFT_ERR_CONVERSION,
                              "the data representation gives %s an extent of %" PRId64,
                              weft_datatype_label(basic), bytes);
    }
    return weft_datatype_make(WEFT_COMBINER_CONTIGUOUS, &total, 1, &byte, 1, layout);
}

static int represent_derived(const inventory *inventory, const part *part, weft_datatype **made)
{
    const weft_recipe *native = &part->type->layout->recipe;
    weft_recipe recipe;
    WEFT_TRY(weft_recipe_start(&recipe, native->combiner, native->value_count, native->type_count));
    memcpy(recipe.values, native->values, (size_t)native->value_count * sizeof *recipe.values);
    for (int64_t place = 0; place < native->type_count; place++)
        recipe.types[place] = made[place_of(inventory, native->types[place])];
    return weft_recipe_build(&recipe, &made[part->place]);
}

static int represent_parts(const inventory *inventory, weft_size_function *size_of, void *context,
                           weft_datatype **layout)
{
    weft_datatype **made = calloc((size_t)inventory->count + 1, sizeof(weft_datatype *));
    if (!made)
        return weft_out_of_memory();
    int64_t count = 0;
    int result = WEFT_SUCCESS;
    for (const part *part = inventory->first; part && result == WEFT_SUCCESS; part = part->next) {
        result = weft_datatype_is_predefined(part->type)
                     ? represent_predefined(part->type, size_of, context, &made[count])
                     : represent_derived(inventory, part, made);
        count += result == WEFT_SUCCESS;
    }
    return finish(result, made, count, layout);
}

int weft_datatype_represent(weft_datatype *type, weft_size_function *size_of, void *context,
                            weft_datatype **layout)
{
    inventory inventory = {0};
    weft_retain(&type->object); /* another thread may free it while size_of runs */
    int result = collect(&inventory, type);
    if (result == WEFT_SUCCESS)
        result = represent_parts(&inventory, size_of, context, layout);
    tdestroy(inventory.tree, free);
    weft_release(&type->object);
    return result;
}
