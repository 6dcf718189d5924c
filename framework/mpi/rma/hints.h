/* The info hints of windows and of allocated memory. */
#ifndef WEFT_MPI_RMA_HINTS_H
#define WEFT_MPI_RMA_HINTS_H

#include "mpi/info/info.h"
#include "mpi/rma/window.h"

/* mpi_minimum_memory_alignment: 0 where it is not given, and -1 where it is no number. */
int64_t weft_alignment_hint(const weft_info *info);
int weft_check_alignment(int64_t alignment);

/* Gives a new window its hints. */
int weft_win_init_hints(weft_win *win, const weft_win_args *args, const weft_info *info);

#endif
