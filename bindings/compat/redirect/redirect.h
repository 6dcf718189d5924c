/* What the files of redirect.so share. */
#ifndef WEFT_COMPAT_REDIRECT_H
#define WEFT_COMPAT_REDIRECT_H

#include "../libraries.h"

#include <link.h>

/* Gives for_valgrind.so the paths of our libraries. */
#define LIBRARIES_VARIABLE "WEFT_MPIEXEC_LIBRARIES"

#pragma GCC visibility push(hidden)

/* The path of redirect.so, and the file that this process runs. */
extern const char *module_path, *program_path;

/* The MPI C library that the process has loaded, or NULL. */
extern const struct link_map *loaded_mpi;

/* replacement.c: the file to load when `user` asks for `name`. It lasts until the next call. */
const char *replacement_for(const char *name, struct link_map *user);

/* replacement.c: whether Weft has a library of that name for another MPI's programs. */
bool is_provided(const char *name);
bool is_ours(const struct link_map *library);

/* refusal.c: ends the process if the object, which `user` asked for, cannot run on Weft. */
void check_object(const struct link_map *object, const struct link_map *user);

/* restart.c: for each library of the program's start. It may execute the program again. */
void reserve_static_tls(const struct link_map *library);

/* restart.c: executes valgrind's launcher again, with for_valgrind.so in LD_AUDIT. */
void restart_for_valgrind(const char *other_modules);

#pragma GCC visibility pop

#endif
