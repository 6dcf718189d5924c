/* Jobs on other hosts. Another launcher starts mpiexec there, once for each rank, and that takes
   its orders from the environment and becomes the rank. So no launcher has to quote the user's
   words, and programs, folders and binding work as they do on one host. */
#ifndef WEFT_MPIEXEC_REMOTE_H
#define WEFT_MPIEXEC_REMOTE_H

#include "binding.h"
#include "hosts.h"

#define REMOTE_RANK_OPTION "--weft-remote-rank"

/* launchers.c: replaces this process with srun, prterun or Hydra. The programs have been found. */
_Noreturn void launcher_take_over(layout places);

/* orders.c: the variable that holds the orders, and its two ends. */
#define ORDERS_VARIABLE "WEFT_MPIEXEC_ORDERS"
void orders_write(layout places);
_Noreturn void orders_obey(void);

#endif
