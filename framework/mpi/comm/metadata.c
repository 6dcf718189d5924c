/* The metadata of an object, and the name in it. */
#include "mpi/comm/metadata.h"

#include "mpi/comm/attribute.h"
#include "mpi/errors/errhandler.h"
#include "mpi/info/info.h"
#include "mpi/init/session.h"

#include <stdlib.h>
#include <string.h>

static void destroy(weft_metadata *base)
{
    weft_full_metadata *metadata = (weft_full_metadata *)base;
    if (metadata->errhandler)
        weft_release(&metadata->errhandler->object);
    if (metadata->hints)
        weft_release(&metadata->hints->object);
    if (metadata->comm)
        LIST_REMOVE(metadata, session_link);
    if (metadata->session)
        weft_release(&metadata->session->object);
    weft_attributes_drop(&metadata->attributes);
    free(base->name);
    free(metadata);
}

weft_full_metadata *weft_metadata_of(weft_object *object)
{
    if (!object->metadata) {
        weft_full_metadata *metadata = malloc(sizeof *metadata);
        if (!metadata) {
            (void)weft_out_of_memory();
            return NULL;
        }
        *metadata = (weft_full_metadata){.base.destroy = destroy};
        object->metadata = &metadata->base;
    }
    return weft_metadata_if_any(object);
}

int weft_object_set_name(void *object, const char *name)
{
    size_t length = strnlen(name, WEFT_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    weft_full_metadata *metadata = weft_metadata_of(object);
    char *copy = metadata ? strndup(name, length) : NULL;
    if (!copy)
        return weft_out_of_memory();
    free(metadata->base.name);
    metadata->base.name = copy;
    return WEFT_SUCCESS;
}

int weft_text_fill(weft_text text, const char *string)
{
    if (text.capacity <= 0)
        return 0;
    size_t length = strnlen(string, (size_t)text.capacity - 1);
    memcpy(text.characters, string, length);
    text.characters[length] = '\0';
    return (int)length;
}

int weft_object_get_name(const weft_object *object, weft_kind kind, weft_text name, int *length)
{
    const char *text = kind == WEFT_KIND_COMM  ? "MPI_COMM_NULL"
                       : kind == WEFT_KIND_WIN ? "MPI_WIN_NULL"
                                               : "MPI_DATATYPE_NULL";
    if (object)
        text = object->metadata && object->metadata->name ? object->metadata->name : "";
    *length = weft_text_fill(name, text);
    return WEFT_SUCCESS;
}
