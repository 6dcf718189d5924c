/* The choice of one component by all the ranks of a communicator. */
#ifndef WEFT_OSC_TOGETHER_H
#define WEFT_OSC_TOGETHER_H

#include "mca/loader.h"

#include <weft/comm.h>

/* weft_framework_open, as a blocking collective call. It succeeds only where every rank has the
   same components in the same order, so that they can ask each in turn and weft_agree. */
int weft_framework_open_together(weft_framework *framework, weft_comm *comm,
                                 const weft_candidate **ranked);

/* Agrees on `result`, and then makes a private copy of the communicator on all ranks or none.
   Reports call it by `name`. */
int weft_clone_together(int result, weft_comm *comm, const char *name, weft_comm **clone);

#endif
