/* Memory that the program gets from MPI. */
#ifndef WEFT_MPI_RMA_ALLOC_MEM_H
#define WEFT_MPI_RMA_ALLOC_MEM_H

#include "mpi/info/info.h"

int weft_alloc_mem(int64_t bytes, weft_info *info, void **base);
int weft_free_mem(void *base);

#endif
