/* The fault that $FAULT asks for: "RANK KIND NUMBER", where the rank may be "all".
       allocation N    the Nth allocation fails          memory N       and so do all later ones
       descriptors N   only N more can be opened         later N        none, from the Nth step on
       copy N          single copy is refused from the Nth step on
       kill N          SIGKILL comes after N microseconds
       throttle N      after each N microseconds of running, it stands still five times as long */
#ifndef TESTS_FAULT_H
#define TESTS_FAULT_H

/* Before MPI_Init, which is step 0, and before each later step. */
void fault_before_step(int step);

/* Starts the count of allocations anew, and refuses those from `first` to `last`. */
void fault_refuse_allocations(long first, long last);

/* Ends the refusals, and gives the number of allocations. */
long fault_end(void);

#endif
