/* The annex of an object, and the name in it. */
#include "mpi/comm/annex.h"

#include "mpi/comm/attribute.h"
#include "mpi/errors/errhandler.h"
#include "mpi/info/info.h"
#include "mpi/init/session.h"

#include <stdlib.h>
#include <string.h>

static void destroy(weft_annex *base)
{
    weft_full_annex *annex = (weft_full_annex *)base;
    if (annex->errhandler)
        weft_release(&annex->errhandler->object);
    if (annex->hints)
        weft_release(&annex->hints->object);
    if (annex->session)
        weft_release(&annex->session->object);
    weft_attributes_drop(&annex->attributes);
    free(base->name);
    free(annex);
}

weft_full_annex *weft_annex_of(weft_object *object)
{
    if (!object->annex) {
        weft_full_annex *annex = malloc(sizeof *annex);
        if (!annex) {
            (void)weft_out_of_memory();
            return NULL;
        }
        *annex = (weft_full_annex){.base.destroy = destroy};
        object->annex = &annex->base;
    }
    return weft_annex_if_any(object);
}

int weft_object_set_name(void *object, const char *name)
{
    size_t length = strnlen(name, WEFT_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    weft_full_annex *annex = weft_annex_of(object);
    char *copy = annex ? strndup(name, length) : NULL;
    if (!copy)
        return weft_out_of_memory();
    free(annex->base.name);
    annex->base.name = copy;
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
        text = object->annex && object->annex->name ? object->annex->name : "";
    *length = weft_text_fill(name, text);
    return WEFT_SUCCESS;
}
