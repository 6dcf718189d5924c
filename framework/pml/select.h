/* The chosen pml: its start and its end. */
#ifndef WEFT_PML_SELECT_H
#define WEFT_PML_SELECT_H

#include <weft/pml.h>

/* A copy of the chosen component's table. */
extern weft_pml_ops weft_pml;

extern int weft_largest_tag;

/* Buffered sends that are under way. */
extern int64_t weft_buffered_sends;

/* Chooses and opens a pml, and publishes our card. Once, after weft_boot_start. `wrapper` is NULL,
   or a wrapping pml of the core's, which then ranks above all components. Its name is not on the
   card, so it must work with peers that run without it. */
int weft_pml_start(const weft_pml_ops *wrapper);

const weft_pml_limits *weft_pml_get_limits(void);

/* At the end of the last session: waits until all that was sent can arrive without us. */
void weft_pml_drain(void);

/* At exit. */
void weft_pml_stop(void);

#endif
