/* The picture of a job: what each rank is doing, and who waits for whom. */
#ifndef WEFT_MPIEXEC_PICTURE_H
#define WEFT_MPIEXEC_PICTURE_H

#include <stdbool.h>

/* Prints the title and the picture. Call it before the ranks are signalled: the source lines come
   from their memory maps. */
void picture_show(const char *title, bool is_deadlock);

#endif
