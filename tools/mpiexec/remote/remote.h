/* Jobs on other hosts. Another launcher starts mpiexec there, once for each rank, and that takes
   its launch specification from the environment and becomes the rank. So no launcher has to quote
   the user's words, and programs, folders and binding work as they do on one host. */
#ifndef WEFT_MPIEXEC_REMOTE_H
#define WEFT_MPIEXEC_REMOTE_H

#include "../mapping/binding.h"
#include "../mapping/hosts.h"

#define REMOTE_RANK_OPTION "--weft-remote-rank"

/* launchers.c: replaces this process with srun, prterun or Hydra. The programs have been found. */
_Noreturn void launcher_exec(layout places);

/* launch_spec.c: the variable that holds the specification, its writer and its reader. */
#define LAUNCH_SPEC_VARIABLE "WEFT_MPIEXEC_LAUNCH_SPEC"
void launch_spec_export(layout places);
_Noreturn void launch_spec_exec(void);

#endif
