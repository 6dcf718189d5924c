/* Open MPI's header of extensions. Of those Weft has the inquiries about GPU memory, which mpi.h
   declares, as MPICH's does. */
#ifndef WEFT_MPI_EXT_H
#define WEFT_MPI_EXT_H

#include <mpi.h>

#define MPIX_CUDA_AWARE_SUPPORT 0
#define MPIX_ROCM_AWARE_SUPPORT 0

#endif
