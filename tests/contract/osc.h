/* What the files of the osc contract share. */
#ifndef TESTS_CONTRACT_OSC_H
#define TESTS_CONTRACT_OSC_H

#include <mpi.h>

#include "rules.h"

enum { LONGEST = 20000, SLICES = 16, WORDS = SLICES * 2 * LONGEST, THREADS = 3 };
enum { CREATED, ALLOCATED, SHARED, DYNAMIC, FLAVORS };
enum { FENCE, FENCE_ASSERTED, POST, POST_NOCHECK, LOCK, LOCK_ALL, LOCK_ALL_NOCHECK, EPOCHS };

extern int next, previous, flavor, operations;
extern MPI_Win win;
extern long *exposed; /* our part of the window, which holds zeros when a rule starts */
extern long given[WORDS];

/* The displacement of a word in a rank's part. */
MPI_Aint at(int owner, long word);

void meet(void);

/* Each rank may then access the next. Only the epoch itself keeps it from coming too early. */
void begin(int epoch);
void end(int epoch);

/* The rules. */
void data_arrives(void);
void flush_completes(void);
void nothing_is_dropped(void);
void only_attached_memory_is_touched(void);
void accumulates_are_ordered(void);
void count_with(int threads);
void update_with(int threads);
void locks_are_fair(void);
void targets_serve(void);

#endif
