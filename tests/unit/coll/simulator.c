/* The strictest network that MPI allows: a send completes only once it has matched its receive, and
   a receive's buffer holds garbage from its start until its wait. */
#include "simulator.h"
#include <stdlib.h>

typedef struct message {
    const weft_step *step;
    struct message *partner, *next;
    int process;
    const char *data; /* of a send: a copy from when it began */
} message;

/* The messages from one process to another that have not matched: all sends, or all receives. */
typedef struct channel {
    message *first, *last;
} channel;

typedef struct process {
    size_t next_step;
    message *messages;
    int started, ended, matched;
    bool ready;
} process;

typedef struct simulation {
    weft_plan *const *plans;
    int count;
    combiner *combine;
    process *processes;
    channel *channels;
    int *ready, ready_count;
    char *store; /* for the messages and their copies */
    const char *fault;
} simulation;

static bool is_message(const weft_step *step)
{
    return step->kind == WEFT_STEP_SEND || step->kind == WEFT_STEP_RECEIVE;
}

static size_t bytes_of(const weft_step *step)
{
    return (size_t)weft_span_bytes(step->data);
}

static void *take(simulation *all, size_t bytes)
{
    void *memory = all->store;
    all->store += (bytes + 7) / 8 * 8;
    return memory;
}

static void make_ready(simulation *all, int who)
{
    if (!all->processes[who].ready)
        all->ready[all->ready_count++] = who;
    all->processes[who].ready = true;
}

static void match(simulation *all, channel *way, message *new)
{
    message *old = way->first;
    if (!old || old->step->kind == new->step->kind) {
        *(old ? &way->last->next : &way->first) = new;
        way->last = new;
        return;
    }
    way->first = old->next;
    old->partner = new;
    new->partner = old;
    all->processes[new->process].matched++;
    all->processes[old->process].matched++;
    make_ready(all, old->process);
    if (bytes_of(old->step) != bytes_of(new->step))
        all->fault = "a message's two ends differ in length";
}

static void begin(simulation *all, int who, const weft_step *step)
{
    process *self = &all->processes[who];
    message *new = &self->messages[self->started++];
    *new = (message){.step = step, .process = who};
    int peer = ((const simulated_comm *)step->comm)->first_peer + step->peer;
    bool sends = step->kind == WEFT_STEP_SEND;
    if (sends && bytes_of(step))
        new->data = memcpy(take(all, bytes_of(step)), step->data.buffer, bytes_of(step));
    else if (bytes_of(step))
        memset(step->data.buffer, 0xee, bytes_of(step));
    match(all, &all->channels[sends ? who * all->count + peer : peer * all->count + who], new);
}

static void end_messages(simulation *all, process *self)
{
    for (; self->ended < self->started; self->ended++) {
        const message *each = &self->messages[self->ended];
        size_t bytes = bytes_of(each->step);
        if (bytes && each->step->kind == WEFT_STEP_RECEIVE)
            memcpy(each->step->data.buffer, each->partner->data, bytes);
        else if (bytes && memcmp(each->step->data.buffer, each->data, bytes) != 0)
            all->fault = "data changed while it was being sent";
    }
}

static void copy(simulation *all, const weft_step *step)
{
    const char *from = step->from.buffer;
    char *to = step->data.buffer;
    size_t bytes = bytes_of(step);
    if (bytes != (size_t)weft_span_bytes(step->from))
        all->fault = "a copy's two ends differ in length";
    else if (to < from + bytes && from < to + bytes)
        all->fault = "a copy overlaps itself";
    else
        memcpy(to, from, bytes);
}

static void reduce(const simulation *all, const weft_step *step)
{
    const uint64_t *left = step->left, *right = step->right;
    uint64_t *result = step->data.buffer;
    for (int64_t i = 0; i < step->data.count; i++)
        result[i] = all->combine(left[i], right[i]);
}

static void advance(simulation *all, int who)
{
    const weft_plan *plan = all->plans[who];
    process *self = &all->processes[who];
    for (; self->next_step < plan->step_count && !all->fault; self->next_step++) {
        const weft_step *step = &plan->steps[self->next_step];
        if (is_message(step))
            begin(all, who, step);
        else if (step->kind == WEFT_STEP_COPY)
            copy(all, step);
        else if (step->kind == WEFT_STEP_REDUCE)
            reduce(all, step);
        else if (self->matched == self->started)
            end_messages(all, self);
        else
            return;
    }
}

static size_t bytes_needed(weft_plan *const *plans, int processes)
{
    size_t bytes = 1;
    for (int who = 0; who < processes; who++)
        for (size_t i = 0; i < plans[who]->step_count; i++) {
            const weft_step *step = &plans[who]->steps[i];
            bytes += sizeof(message) + (step->kind == WEFT_STEP_SEND ? bytes_of(step) + 8 : 0);
        }
    return bytes;
}

const char *simulate(weft_plan *const *plans, int processes, combiner *combine)
{
    size_t count = (size_t)processes;
    char *store = malloc(bytes_needed(plans, processes));
    simulation all = {plans, processes, combine, .store = store};
    all.processes = calloc(count, sizeof *all.processes);
    all.channels = calloc(count * count, sizeof *all.channels);
    all.ready = calloc(count, sizeof *all.ready);
    for (int who = 0; who < processes; who++) {
        all.processes[who].messages = take(&all, plans[who]->step_count * sizeof(message));
        make_ready(&all, who);
    }
    while (all.ready_count > 0) {
        int who = all.ready[--all.ready_count];
        all.processes[who].ready = false;
        advance(&all, who);
    }
    for (int who = 0; who < processes && !all.fault; who++)
        if (all.processes[who].next_step < plans[who]->step_count)
            all.fault = "deadlock";
    free(all.ready);
    free(all.channels);
    free(all.processes);
    free(store);
    return all.fault;
}

static void raise_to(int64_t *max, int64_t value)
{
    *max = value > *max ? value : *max;
}

void raise_cost(cost *max, const weft_plan *plan)
{
    cost found = {0};
    for (const weft_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        found.rounds += step->kind == WEFT_STEP_WAIT;
        found.messages += is_message(step);
        found.bytes += is_message(step) ? (int64_t)bytes_of(step) : 0;
    }
    raise_to(&max->rounds, found.rounds);
    raise_to(&max->messages, found.messages);
    raise_to(&max->bytes, found.bytes);
    raise_to(&max->memory, plan->scratch_bytes + (int64_t)(plan->step_count * sizeof(weft_step)) +
                               plan->max_width * (int64_t)sizeof(weft_request));
}
