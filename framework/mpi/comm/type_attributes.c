/* The calls on datatypes that involve their attributes and names. */
#include "mpi/comm/type_attributes.h"

#include "datatype/types.h"
#include "mpi/comm/attribute.h"
#include "mpi/comm/metadata.h"

int weft_type_dup(weft_datatype *old, weft_datatype **type)
{
    weft_datatype *copy;
    WEFT_TRY(weft_datatype_dup(old, &copy));
    int result = weft_attributes_copy(&old->object, &copy->object);
    if (result == WEFT_SUCCESS)
        *type = copy;
    else
        weft_release(&copy->object);
    return result;
}

int weft_type_free(weft_datatype **type)
{
    weft_object *object = &(*type)->object;
    WEFT_TRY(weft_datatype_check_freeable(*type));
    /* MPI_Type_get_contents gives further handles to the same type. */
    if (object->handles == 1)
        WEFT_TRY(weft_attributes_clear(object));
    weft_object_free(object);
    *type = NULL;
    return WEFT_SUCCESS;
}

int weft_type_get_name(const weft_datatype *type, weft_text name, int *length)
{
    bool is_renamed = type && type->object.metadata && type->object.metadata->name;
    if (!type || is_renamed || !weft_datatype_name(type))
        return weft_object_get_name((const weft_object *)type, WEFT_KIND_DATATYPE, name, length);
    *length = weft_text_fill(name, weft_datatype_name(type));
    return WEFT_SUCCESS;
}
