/* The boot framework's selection. */
#ifndef WEFT_BOOT_BOOT_H
#define WEFT_BOOT_BOOT_H

#include "mca/loader.h"

extern weft_framework weft_boot_framework;

/* Chooses a boot component, and starts the runtime on it: fills weft_our_job, tells the log the
   rank, and joins the node. */
int weft_boot_start(void);

#endif
