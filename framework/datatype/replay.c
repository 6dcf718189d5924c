/* Rebuilds a type from its contents records: in another process, or for a file's data
 * representation. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "datatype/layout.h"
#include "object/pool.h"

/* The distinct types within a type, each after those that it is made of. */
typedef struct part {
    const weft_datatype *type;
    int64_t index;
    STAILQ_ENTRY(part) link;
} part;

typedef struct type_list {
    void *tree;
    STAILQ_HEAD(, part) parts;
    int64_t count;
} type_list;

static int compare_parts(const void *first, const void *second)
{
    return ((const part *)first)->type->object.index - ((const part *)second)->type->object.index;
}

/* -1 if it is not there. */
static int64_t index_of(const type_list *type_list, const weft_datatype *type)
{
    part *const *found = tfind(&(part){.type = type}, &type_list->tree, compare_parts);
    return found ? (*found)->index : -1;
}

static weft_datatype *older_in_contents(const weft_datatype *type, int64_t index)
{
    const weft_contents *contents = &type->layout->contents;
    return index < contents->type_count ? contents->types[index] : NULL;
}

static bool is_listed(const weft_datatype *type, void *type_list)
{
    return index_of(type_list, type) >= 0;
}

static int add_part(weft_datatype *type, void *context)
{
    type_list *type_list = context;
    part *added = malloc(sizeof *added);
    if (added)
        *added = (part){.type = type, .index = type_list->count};
    if (!added || !tsearch(added, &type_list->tree, compare_parts)) {
        free(added);
        return weft_out_of_memory();
    }
    STAILQ_INSERT_TAIL(&type_list->parts, added, link);
    type_list->count++;
    return WEFT_SUCCESS;
}

static int collect(type_list *type_list, const weft_datatype *type)
{
    static const weft_type_visitor collector = {older_in_contents, is_listed, add_part};
    STAILQ_INIT(&type_list->parts);
    return weft_datatype_traverse((weft_datatype *)type, &collector, type_list);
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

/* A description is a row of these, each followed by its values and by the indices of its types
   among the earlier records. A named type has its id in place of a combiner. */
typedef struct record {
    int64_t combiner, value_count, type_count;
} record;

enum { RECORD_WORDS = sizeof(record) / sizeof(int64_t) };

static int write_records(const type_list *type_list, void **description, size_t *bytes)
{
    size_t words = 0;
    const part *part;
    STAILQ_FOREACH (part, &type_list->parts, link) {
        const weft_contents *contents = &part->type->layout->contents;
        words += RECORD_WORDS + (size_t)(contents->value_count + contents->type_count);
    }
    *bytes = words * sizeof(int64_t);
    int64_t *next = *description = calloc(words + 1, sizeof *next);
    if (!next)
        return weft_out_of_memory();
    STAILQ_FOREACH (part, &type_list->parts, link) {
        const weft_contents *contents = &part->type->layout->contents;
        *next++ = part->type->layout->name ? part->type->object.index : contents->combiner;
        *next++ = contents->value_count;
        *next++ = contents->type_count;
        for (int64_t index = 0; index < contents->value_count; index++)
            *next++ = contents->values[index];
        for (int64_t index = 0; index < contents->type_count; index++)
            *next++ = index_of(type_list, contents->types[index]);
    }
    return WEFT_SUCCESS;
}

int weft_datatype_encode(const weft_datatype *type, void **description, size_t *bytes)
{
    type_list type_list = {0};
    int result = collect(&type_list, type);
    if (result == WEFT_SUCCESS)
        result = write_records(&type_list, description, bytes);
    tdestroy(type_list.tree, free);
    return result;
}

static int malformed(void)
{
    return weft_error(WEFT_ERR_TYPE, "another process's description of a datatype is malformed");
}

static int find_predefined(const weft_contents *contents, weft_datatype **type)
{
    const int64_t *values = contents->values;
    int64_t count = contents->value_count;
    if (contents->combiner == WEFT_COMBINER_F90_INTEGER && count == 1)
        return weft_type_create_f90_integer((int)values[0], type);
    if (contents->combiner == WEFT_COMBINER_F90_REAL && count == 2)
        return weft_type_create_f90_real((int)values[0], (int)values[1], type);
    if (contents->combiner == WEFT_COMBINER_F90_COMPLEX && count == 2)
        return weft_type_create_f90_complex((int)values[0], (int)values[1], type);
    *type = (weft_datatype *)weft_object_at(WEFT_KIND_DATATYPE, contents->combiner);
    if (*type)
        weft_retain(&(*type)->object);
    else if (contents->combiner == WEFT_COMBINER_VALUE_INDEX && contents->type_count == 2)
        WEFT_TRY(weft_type_get_value_index(contents->types[0], contents->types[1], type));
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
    weft_contents contents;
    WEFT_TRY(weft_contents_start(&contents, (int)head.combiner, head.value_count, head.type_count));
    weft_cursor_pack(input, contents.values, head.value_count * (int64_t)sizeof(int64_t));
    for (int64_t index = 0, older; index < head.type_count; index++) {
        weft_cursor_pack(input, &older, sizeof older);
        if (older < 0 || older >= count) {
            weft_contents_discard(&contents);
            return malformed();
        }
        contents.types[index] = made[older];
    }
    if (is_constructor(contents.combiner))
        return weft_contents_build(&contents, &made[count]);
    int result = find_predefined(&contents, &made[count]);
    weft_contents_discard(&contents);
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

static int represent_derived(const type_list *type_list, const part *part, weft_datatype **made)
{
    const weft_contents *native = &part->type->layout->contents;
    weft_contents contents;
    WEFT_TRY(
        weft_contents_start(&contents, native->combiner, native->value_count, native->type_count));
    memcpy(contents.values, native->values, (size_t)native->value_count * sizeof *contents.values);
    for (int64_t index = 0; index < native->type_count; index++)
        contents.types[index] = made[index_of(type_list, native->types[index])];
    return weft_contents_build(&contents, &made[part->index]);
}

static int represent_parts(const type_list *type_list, weft_size_function *size_of, void *context,
                           weft_datatype **layout)
{
    weft_datatype **made = calloc((size_t)type_list->count + 1, sizeof(weft_datatype *));
    if (!made)
        return weft_out_of_memory();
    int64_t count = 0;
    int result = WEFT_SUCCESS;
    for (const part *part = STAILQ_FIRST(&type_list->parts); part && result == WEFT_SUCCESS;
         part = STAILQ_NEXT(part, link)) {
        result = weft_datatype_is_predefined(part->type)
                     ? represent_predefined(part->type, size_of, context, &made[count])
                     : represent_derived(type_list, part, made);
        count += result == WEFT_SUCCESS;
    }
    return finish(result, made, count, layout);
}

int weft_datatype_represent(weft_datatype *type, weft_size_function *size_of, void *context,
                            weft_datatype **layout)
{
    type_list type_list = {0};
    weft_retain(&type->object); /* another thread may free it while size_of runs */
    int result = collect(&type_list, type);
    if (result == WEFT_SUCCESS)
        result = represent_parts(&type_list, size_of, context, layout);
    tdestroy(type_list.tree, free);
    weft_release(&type->object);
    return result;
}
