/* Where the parameters check and profile enter a process's life. Without them, these do nothing. */
#ifndef WEFT_DIAGNOSIS_DIAGNOSIS_H
#define WEFT_DIAGNOSIS_DIAGNOSIS_H

#include <weft/pml.h>

/* Before the pml starts, and after. */
int weft_diagnosis_prepare(void);
void weft_diagnosis_start(void);

/* The wrapping pml that the parameters select, or NULL. */
const weft_pml_ops *weft_diagnosis_pml(void);

/* In MPI_Finalize, with `world`, and in MPI_Session_finalize, with NULL. `is_last` says that
   nothing else keeps MPI active. It may wait for other ranks, and may end the job. */
void weft_diagnosis_finalize(weft_comm *world, bool is_last);

/* At an orderly exit, while the pml still runs. */
void weft_diagnosis_stop(void);

#endif
