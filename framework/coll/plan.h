/* A plan: the steps of one collective on one rank, and the engine that carries them out. */
#ifndef WEFT_COLL_PLAN_H
#define WEFT_COLL_PLAN_H

#include <sys/queue.h>
#include <weft/coll.h>
#include <weft/collectives.h>

typedef enum weft_step_kind {
    WEFT_STEP_SEND,
    WEFT_STEP_RECEIVE,
    WEFT_STEP_WAIT,
    WEFT_STEP_COPY,
    WEFT_STEP_REDUCE,
} weft_step_kind;

typedef struct weft_step {
    weft_step_kind kind;
    int peer;
    weft_span data; /* what is sent, or where the result goes */
    union {
        struct {
            weft_comm *comm;
            weft_plan *plan;
        };
        weft_span from;
        struct {
            const void *left, *right;
        };
    };
} weft_step;

typedef struct weft_plan_side {
    weft_span span;
    struct iovec arrays[3]; /* copies of a v or w variant's counts, displacements and datatypes */
} weft_plan_side;

/* With the plan's kind and operator, this tells which calls may reuse it. */
typedef struct weft_plan_key {
    const void *planner; /* NULL if none may */
    const weft_comm *comm;
    const weft_team *team;
    int root;
    bool in_place, varying;
    weft_plan_side send, receive;
} weft_plan_key;

enum { WEFT_PLAN_INLINE_BYTES = 1024 };

struct weft_plan {
    weft_step *steps;
    size_t step_count, step_capacity;
    int width, max_width;            /* messages since the last wait, and the maximum of that */
    bool lacks_steps, lacks_scratch; /* memory has run out */

    struct weft_scratch *scratch;
    int64_t scratch_bytes; /* in all, `inline_scratch` included */
    size_t inline_used;

    weft_coll_kind kind;
    int tag, rank;
    bool short_is_error; /* a block that is shorter than its receiver said */
    bool starts_failed;
    weft_op *op;
    bool retains_objects;
    weft_plan_key key;
    TAILQ_ENTRY(weft_plan) link; /* in the cache, or among the spare plans */

    /* The engine's. */
    weft_request *request;
    weft_request *messages;
    int message_capacity, started, awaited;
    size_t next_step;
    weft_task task; /* resumes the plan on a thread of the program */

    _Alignas(max_align_t) char inline_scratch[WEFT_PLAN_INLINE_BYTES];
};

/* An empty plan for a call. NULL, with the message set, where memory has run out. */
weft_plan *weft_plan_new(const weft_collective *call);

/* An empty plan whose steps lie in static memory. There is one: NULL while it is in use. */
weft_plan *weft_plan_take_reserve(const weft_collective *call);

/* Turns a plan, which may lack its scratch buffers, into one that touches no data, and whose
   messages make their receivers fail. Returns false if that cannot be done. */
bool weft_plan_drop_data(weft_plan *plan);

/* Memory that lasts as long as the plan, or NULL. */
void *weft_plan_allocate(weft_plan *plan, int64_t bytes);

int weft_plan_out_of_memory(weft_coll_kind kind);

/* After the last step has been added. */
int weft_plan_finish(weft_plan *plan);

/* Keeps the steps' datatypes and the operator alive until the plan is freed. */
void weft_plan_retain_objects(weft_plan *plan);

void weft_plan_free(weft_plan *plan);

/* Executes a finished plan in the form that `form` asks for, and then calls weft_plan_put. */
int weft_plan_execute(weft_plan *plan, weft_comm *comm, weft_call *form);

/* Executes the reserve plan with no request of the program's, and frees it in the end. */
void weft_plan_detach_reserve(weft_plan *reserve, weft_comm *comm);

#endif
