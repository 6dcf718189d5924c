/* Prepares the standard streams of a rank. */
#include "runtime/private.h"

#include <stdio_ext.h>

/* Our output is a pipe, which stdio fills in blocks: when another rank's failure ends the job,
   what we printed would die with us. A program that chose no buffering keeps its choice. */
void weft_stdio_prepare(void)
{
    if (weft_mpiexec_is_ours() && __fbufsize(stdout) != 1) {
        fflush(stdout);
        setvbuf(stdout, NULL, _IOLBF, 0);
    }
}
