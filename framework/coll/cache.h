/* Finished plans, kept for a call that repeats with the same arguments. */
#ifndef WEFT_COLL_CACHE_H
#define WEFT_COLL_CACHE_H

#include "coll/plan.h"

/* Takes the plan for this call out of the cache, or gives NULL. */
weft_plan *weft_plan_find(const void *planner, const weft_collective *call);

/* Records the call in its finished plan, so that weft_plan_put will cache it. A plan that is too
   large is left as it is. `comm` keeps the call's team alive. */
void weft_plan_make_reusable(weft_plan *plan, const void *planner, const weft_collective *call,
                             const weft_comm *comm);

/* Caches or frees a plan that has been executed. */
void weft_plan_put(weft_plan *plan);

/* Frees the cached plans of a communicator that is being destroyed. */
void weft_plan_forget(const weft_comm *comm);

#endif
