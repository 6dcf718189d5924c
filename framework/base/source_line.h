/* From a return address to a place in the source. mpiexec uses this, too. */
#ifndef WEFT_BASE_SOURCE_LINE_H
#define WEFT_BASE_SOURCE_LINE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Where a process made the call that returns to `address`: "solver.c:120", or "solver+0x11d4"
   without debug information, or the bare address without libdw or with a `process` of 0. The text
   is one of weft_label's. Not for two threads at once. */
const char *weft_source_line(pid_t process, uintptr_t address);

#endif
