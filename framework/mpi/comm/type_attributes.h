/* The calls on datatypes that involve their attributes and names. */
#ifndef WEFT_MPI_COMM_TYPE_ATTRIBUTES_H
#define WEFT_MPI_COMM_TYPE_ATTRIBUTES_H

#include <weft/datatype.h>

#include "object/arguments.h"

int weft_type_dup(weft_datatype *old, weft_datatype **type);
int weft_type_free(weft_datatype **type);
int weft_type_get_name(const weft_datatype *type, weft_text name, int *length);

#endif
