/* The end of the btls, which the core opens for a pml with weft_btls_open. */
#ifndef WEFT_BTL_SELECT_H
#define WEFT_BTL_SELECT_H

#include <stdbool.h>
#include <stdint.h>

/* No sender waits for a receive of up to this many bytes. It is -1 where a sender may have to wait
   until we accept its connection. */
extern int64_t weft_max_passive_receive;

/* False while an accepted packet would be lost if this process ended. */
bool weft_btls_are_flushed(void);

/* At exit. */
void weft_btls_close(void);

#endif
