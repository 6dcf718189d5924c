/* The process's place in its job: set up once, by the first session, and kept until exit. */
#ifndef WEFT_RUNTIME_RUNTIME_H
#define WEFT_RUNTIME_RUNTIME_H

#include <weft/boot.h>
#include <weft/process.h>

/* Fills weft_our_job from an opened boot component, tells the log the rank, and joins the node. */
int weft_runtime_start(const weft_boot_ops *ops, const weft_boot_place *place);

/* Publishes our card, once the pml and the btls have put their addresses on it. */
int weft_card_publish(const char *pml, uint32_t wire_version);

/* Tells the launcher whether an exit now would be a failure to finalize. */
void weft_runtime_set_active(bool active);

/* The launcher's numbers, or -1 where it gives none. */
int weft_runtime_appnum(void);
int weft_runtime_universe_size(void);

/* Ends the whole job, with `message` shown once if it is not NULL. Works at any time. The
   message gets "weft: rank 2 on n1: " in front. */
_Noreturn void weft_runtime_abort(int status, const char *message);

/* At exit: leaves the node, and takes leave of the launcher. Does nothing in a forked child. */
void weft_runtime_stop(void);

#endif
