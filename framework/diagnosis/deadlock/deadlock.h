/* A rank's half of the deadlock report; tools/mpiexec/diagnosis/deadlock.c has the other. */
#ifndef WEFT_DIAGNOSIS_DEADLOCK_DEADLOCK_H
#define WEFT_DIAGNOSIS_DEADLOCK_DEADLOCK_H

/* Does nothing under another launcher. */
void weft_deadlock_start(void);

/* At the end of the last session, when all has been sent. */
void weft_deadlock_note_finalized(void);

/* From now on, a thread that is outside MPI may call it while another waits. */
void weft_deadlock_expect_threads(void);

/* NULL, or gives a sentence for the end of the report, or NULL. */
extern const char *(*weft_deadlock_remark)(void);

#endif
