/* The list of data representations, and the sizes of types in each. */
#include "mpi/io/view/representation.h"

#include <stdlib.h>

#include "datatype/types.h"
#include "mpi/io/calls.h"

const weft_representation weft_native_representation = {.name = "native"};

static const weft_representation internal = {.name = "internal"};
static const weft_representation external32 = {.name = "external32",
                                               .encoding = WEFT_ENCODING_EXTERNAL32};
static SLIST_HEAD(, weft_representation) registered;

static const weft_representation *look_up(const char *name)
{
    const weft_representation *predefined[] = {&weft_native_representation, &internal, &external32};
    for (size_t index = 0; index < sizeof predefined / sizeof predefined[0]; index++)
        if (strcasecmp(predefined[index]->name, name) == 0)
            return predefined[index];
    const weft_representation *each;
    SLIST_FOREACH (each, &registered, link)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

int weft_representation_find(const char *name, const weft_representation **found)
{
    *found = look_up(name);
    if (!*found)
        return weft_error(WEFT_ERR_UNSUPPORTED_DATAREP,
                          "datarep is \"%.200s\", which is not native, internal or external32, and "
                          "was not registered",
                          name);
    return WEFT_SUCCESS;
}

int weft_register_datarep(const char *name, weft_conversion_closure read,
                          weft_conversion_closure write, weft_extent_closure extent, void *state)
{
    size_t length = strlen(name);
    if (length == 0 || length >= WEFT_MAX_DATAREP_STRING)
        return weft_error(WEFT_ERR_ARG, "datarep has %zu characters, but must have 1 to %d", length,
                          WEFT_MAX_DATAREP_STRING - 1);
    if (look_up(name))
        return weft_error(WEFT_ERR_DUP_DATAREP, "the representation \"%s\" exists already", name);
    weft_representation *made = malloc(sizeof *made + length + 1);
    if (!made)
        return weft_out_of_memory();
    *made = (weft_representation){.name = memcpy(made + 1, name, length + 1),
                                  .encoding = WEFT_ENCODING_REGISTERED,
                                  .read = read,
                                  .write = write,
                                  .extent = extent,
                                  .state = state};
    SLIST_INSERT_HEAD(&registered, made, link);
    return WEFT_SUCCESS;
}

int weft_representation_measure(const weft_representation *representation, weft_datatype *basic,
                                int64_t *bytes)
{
    if (representation->encoding == WEFT_ENCODING_EXTERNAL32)
        return weft_external32_size_of(basic, NULL, bytes);
    const weft_extent_closure *extent = &representation->extent;
    *bytes = 0;
    int code = extent->call(extent->function, &basic->object, bytes, representation->state);
    if (code != WEFT_SUCCESS || *bytes <= 0)
        return weft_error(WEFT_ERR_CONVERSION,
                          "the extent function of \"%s\" returned %d and an extent of %lld for %s",
                          representation->name, code, (long long)*bytes,
                          weft_datatype_label(basic));
    return WEFT_SUCCESS;
}

static int measure(weft_datatype *basic, void *representation, int64_t *bytes)
{
    return weft_representation_measure(representation, basic, bytes);
}

int weft_representation_lay_out(const weft_representation *representation, weft_datatype *type,
                                weft_datatype **stored)
{
    if (representation->encoding != WEFT_ENCODING_NATIVE)
        return weft_datatype_represent(type, measure, (void *)representation, stored);
    weft_retain(&type->object);
    *stored = type;
    return WEFT_SUCCESS;
}
