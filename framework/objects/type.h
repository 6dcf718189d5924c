/* The calls on datatypes that involve their attributes. */
#ifndef WEFT_OBJECTS_TYPE_H
#define WEFT_OBJECTS_TYPE_H

#include <weft/datatype.h>

int weft_type_dup(weft_datatype *old, weft_datatype **type);
int weft_type_free(weft_datatype **type);

#endif
