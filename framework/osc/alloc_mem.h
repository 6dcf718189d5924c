/* Memory that the program gets from MPI. */
#ifndef WEFT_OSC_ALLOC_MEM_H
#define WEFT_OSC_ALLOC_MEM_H

#include "objects/info.h"

int weft_alloc_mem(int64_t bytes, weft_info *info, void **base);
int weft_free_mem(void *base);

#endif
