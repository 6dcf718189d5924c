/* From a return address to a place in the source. mpiexec uses this, too. */
#ifndef WEFT_UTIL_SOURCE_LINE_H
#define WEFT_UTIL_SOURCE_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Where a process made the call that returns to `address`: "solver.c:120", or "solver+0x11d4"
   without debug information, or the bare address without libdw or with a `process` of 0. The text
   is one of weft_label's. Not for two threads at once. */
const char *weft_source_line(pid_t process, uintptr_t address);

/* The same for this process, from inside an MPI call. */
const char *weft_own_source_line(uintptr_t address);

/* The symbol of the function that made that call, or NULL. */
const char *weft_function_name(pid_t process, uintptr_t address);

typedef struct weft_frame {
    uintptr_t address;
    bool was_interrupted; /* so `address` is an instruction's own, and no return address */
} weft_frame;

/* Reads the innermost frames of another process's thread, with ptrace. Gives their number. */
int weft_read_stack(pid_t process, pid_t thread, weft_frame *frames, int capacity);

#endif
