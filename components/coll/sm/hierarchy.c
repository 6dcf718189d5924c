/* Collectives of a large team, along the tree: fan-in to member 0, and fan-out from any member.
   Each member reads only its parent's and children's slots, so data enters and leaves a domain
   once. */
#include "sm.h"

/* One step of a fan-in: the part of each member's block that it moves. */
typedef struct fan_in_step {
    segment *shared;
    const weft_collective *call;
    int root;
    int64_t done, length;
} fan_in_step;

/* Member 0 has the whole result, which it passes to another root. */
static int reader_of(const fan_in_step *part)
{
    const segment *shared = part->shared;
    return shared->rank > 0 ? shared->tree->parent : part->root > 0 ? part->root : NOBODY;
}

/* Combines our operand and our children's partial results, as far as the reduction tree allows. */
static void reduce_inputs(const fan_in_step *part, char *out)
{
    const segment *shared = part->shared;
    const tree *view = shared->tree;
    for (int i = 0; i < view->input_count; i++) {
        const partial *input = &view->inputs[i];
        const char *data = input->member == shared->rank
                               ? address_in(part->call->send.span, part->done)
                               : data_of(shared, input->member, input->total * part->length) +
                                     input->index * part->length;
        operands[i] = (operand){data, input->count};
    }
    const operand *next = operands;
    for (int i = 0; i < view->output_count; i++, out += part->length)
        next = reduce_operands(part->call, next, view->outputs[i].count, part->length, out);
}

/* Lays out the blocks of our subtree in the tree's order. */
static void concatenate_inputs(const fan_in_step *part, char *out)
{
    segment *shared = part->shared;
    const tree *view = shared->tree;
    pack(shared, out, part->call->send.span, part->done, part->length);
    out += part->length;
    for (int i = 0; i < view->child_count; i++) {
        int64_t bytes = view->subtree_sizes[view->children[i]] * part->length;
        weft_copy(out, data_of(shared, view->children[i], bytes), bytes);
        out += bytes;
    }
}

/* The root takes the result from the slot of member 0. */
static void take_result(const fan_in_step *part)
{
    const segment *shared = part->shared;
    const weft_collective *call = part->call;
    int blocks = call->op ? 1 : shared->size;
    const char *data = data_of(shared, 0, blocks * part->length);
    for (int i = 0; i < blocks && part->length > 0; i++, data += part->length)
        unpack(weft_block(&call->receive, shared->tree->order[i]), part->done, data, part->length);
}

/* Returns an error before it has posted. */
static int post_subtree(const fan_in_step *part, int64_t bytes)
{
    segment *shared = part->shared;
    const weft_collective *call = part->call;
    WEFT_TRY(wait_for_posts(shared, call, CHILDREN, 0));
    WEFT_TRY(check_slots(shared, call, CHILDREN, bytes));
    int blocks = call->op ? shared->tree->output_count : shared->tree->subtree_sizes[shared->rank];
    char *out = claim(shared, call, shared->step, blocks * part->length, reader_of(part));
    if (part->length > 0)
        (call->op ? reduce_inputs : concatenate_inputs)(part, out);
    post(shared, call, bytes, reader_of(part));
    return WEFT_SUCCESS;
}

static int await_result(const fan_in_step *part, int64_t bytes)
{
    segment *shared = part->shared;
    if (shared->rank > 0) {
        WEFT_TRY(wait_for_posts(shared, part->call, 0, 0));
        WEFT_TRY(check_slot(shared, part->call, 0, bytes));
    }
    take_result(part);
    return WEFT_SUCCESS;
}

static int check_own_block(const segment *shared, const weft_collective *call, int root)
{
    int64_t sent = weft_span_bytes(call->send.span);
    bool receives = shared->rank == root || call->kind == WEFT_COLL_ALLGATHER;
    if (!receives || sent == weft_span_bytes(call->receive.span))
        return WEFT_SUCCESS;
    return weft_coll_length_error(call->kind, call->team->comm->rank, sent,
                                  weft_span_bytes(call->receive.span));
}

/* A reduce if the call has an operator, and otherwise a gather. */
static int fan_in(segment *shared, const weft_collective *call, int root)
{
    int64_t bytes = weft_span_bytes(call->send.span);
    int blocks = call->op ? shared->tree->max_outputs : shared->size;
    int64_t capacity = bytes * blocks <= CHUNK ? bytes : whole_items(call, CHUNK / blocks);
    fan_in_step part = {shared, call, root, 0, 0};
    int result = check_own_block(shared, call, root);
    do {
        int64_t steps_left = step_count(bytes - part.done, capacity);
        part.length = weft_min(capacity, bytes - part.done);
        if (call->failed || result != WEFT_SUCCESS ||
            (result = post_subtree(&part, bytes)) != WEFT_SUCCESS) {
            post_failure(shared, call, reader_of(&part), steps_left);
            return result;
        }
        if (shared->rank == root && (result = await_result(&part, bytes)) != WEFT_SUCCESS) {
            finish_steps(shared, steps_left);
            return result;
        }
        finish_step(shared, CHILDREN);
        if (shared->rank == root && root > 0)
            ring_doorbells(shared, 0);
        part.done += part.length;
    } while (part.done < bytes);
    return WEFT_SUCCESS;
}

/* Forwards a part before it unpacks it, so that the subtree does not wait for that. */
static void forward_part(segment *shared, const weft_collective *call, weft_span data, int source,
                         int readers, int64_t done, int64_t length)
{
    if (readers != NOBODY) {
        char *out = claim(shared, call, shared->step, length, readers);
        if (source == NOBODY)
            pack(shared, out, data, done, length);
        else
            weft_copy(out, data_of(shared, source, length), length);
        post(shared, call, weft_span_bytes(data), readers);
    }
    if (source != NOBODY)
        unpack(data, done, data_of(shared, source, length), length);
}

/* A broadcast. From another root than member 0, the edges on the path to member 0 are reversed. */
static int fan_out(segment *shared, const weft_collective *call, weft_span data, int root,
                   bool has_failed)
{
    const tree *view = shared->tree;
    int source = shared->rank == root ? NOBODY : tree_towards(view, root);
    int readers = source != view->parent ? PARENT_AND_CHILDREN : CHILDREN;
    if (set_size(shared, readers) == 0)
        readers = NOBODY;
    int64_t bytes = weft_span_bytes(data), done = 0;
    do {
        int result = WEFT_SUCCESS;
        if (!has_failed && source != NOBODY &&
            (result = wait_for_posts(shared, call, source, 0)) == WEFT_SUCCESS)
            result = check_slot(shared, call, source, bytes);
        if (WEFT_UNLIKELY(has_failed || result != WEFT_SUCCESS)) {
            post_failure(shared, call, readers, step_count(bytes - done, CHUNK));
            return result;
        }
        forward_part(shared, call, data, source, readers, done, weft_min(CHUNK, bytes - done));
        finish_step(shared, root == 0 ? source : PARENT_AND_CHILDREN);
        done += CHUNK;
    } while (done < bytes);
    return WEFT_SUCCESS;
}

static int fan_in_and_out(segment *shared, const weft_collective *call)
{
    weft_span all = call->receive.span;
    all.count *= call->op ? 1 : shared->size;
    uint64_t first_step = shared->step;
    int result = fan_in(shared, call, 0);
    bool has_failed = call->failed || result != WEFT_SUCCESS;
    WEFT_TRY(fan_out(shared, call, all, 0, has_failed));
    if (!has_failed && shared->finished_by_all < first_step) /* everyone has posted in that step */
        shared->finished_by_all = first_step - 1;
    return result;
}

int hierarchy_run(segment *shared, const weft_collective *call)
{
    if (call->kind == WEFT_COLL_BCAST)
        return fan_out(shared, call, call->receive.span, call->root, call->failed);
    if (call->kind == WEFT_COLL_GATHER || call->kind == WEFT_COLL_REDUCE)
        return fan_in(shared, call, call->root);
    return fan_in_and_out(shared, call);
}
