/* The collectives that move data unchanged. They differ only in who writes, who reads, and whether
   each reader has a block of its own. */
#include "sm.h"

typedef struct pattern {
    board *shared;
    const weft_collective *call;
    int writers, readers; /* the root, or EVERYONE */
    bool personal;
    int64_t longest;      /* of the blocks */
    int64_t done, length; /* the part of each block that this step moves */
} pattern;

static weft_span sent_to(const pattern *how, int reader)
{
    return how->personal ? weft_block(&how->call->send, reader) : how->call->send.span;
}

static weft_span received_from(const pattern *how, int writer)
{
    return how->writers == EVERYONE ? weft_block(&how->call->receive, writer)
                                    : how->call->receive.span;
}

static char *place_for(const pattern *how, slot *place, int reader)
{
    if (!how->personal)
        return data_in(place, how->length);
    return data_in(place, how->length * how->shared->size) + reader * how->length;
}

/* The part of a block that this step moves, which is empty once a short block has ended. */
static weft_cursor part_of(const pattern *how, weft_span block)
{
    weft_cursor cursor = weft_span_cursor(block);
    cursor.position = smaller(how->done, cursor.end);
    cursor.end = smaller(how->done + how->length, cursor.end);
    return cursor;
}

static void write_part(const pattern *how)
{
    board *shared = how->shared;
    slot *ours = claim(shared, how->call, shared->step);
    for (int reader = 0; reader < (how->personal ? shared->size : 1); reader++) {
        if (how->personal && reader == shared->rank)
            continue;
        weft_cursor part = part_of(how, sent_to(how, reader));
        weft_cursor_pack_shared(&part, place_for(how, ours, reader), weft_cursor_left(&part),
                                &shared->trials);
    }
    int64_t bytes = weft_span_bytes(how->call->send.span);
    if (WEFT_UNLIKELY(how->call->failed)) /* a wrong length tells the readers of the failure */
        bytes = bytes == 0;
    post(shared, how->call, bytes, how->readers);
}

static int read_part(const pattern *how, int writer)
{
    weft_span block = received_from(how, writer);
    WEFT_TRY(check_slot(how->shared, how->call, writer, weft_span_bytes(block)));
    weft_cursor part = part_of(how, block);
    weft_cursor_unpack(&part, place_for(how, slot_of(how->shared, writer), how->shared->rank),
                       weft_cursor_left(&part));
    return WEFT_SUCCESS;
}

static int read_parts(const pattern *how)
{
    wait_for_posts(how->shared, how->call, how->writers);
    if (how->writers != EVERYONE)
        return read_part(how, how->writers);
    for (int writer = 0; writer < how->shared->size; writer++)
        if (writer != how->shared->rank)
            WEFT_TRY(read_part(how, writer));
    return WEFT_SUCCESS;
}

static int copy_own_part(const pattern *how)
{
    int rank = how->shared->rank;
    weft_span sent = sent_to(how, rank), received = received_from(how, rank);
    if (WEFT_UNLIKELY(weft_span_bytes(sent) != weft_span_bytes(received)))
        return weft_coll_length_error(how->call->kind, how->call->team->comm->rank,
                                      weft_span_bytes(sent), weft_span_bytes(received));
    weft_cursor from = part_of(how, sent), to = part_of(how, received);
    weft_cursor_copy(&to, &from, weft_cursor_left(&from));
    return WEFT_SUCCESS;
}

static int take_step(const pattern *how)
{
    int rank = how->shared->rank, result = WEFT_SUCCESS;
    bool writes = how->writers == EVERYONE || how->writers == rank;
    bool reads = how->readers == EVERYONE || how->readers == rank;
    if (writes && how->readers != rank)
        write_part(how);
    if (writes && reads && how->call->kind != WEFT_COLL_BCAST && !how->call->in_place)
        result = copy_own_part(how);
    if (reads && how->writers != rank) {
        int outcome = read_parts(how);
        result = outcome == WEFT_SUCCESS ? result : outcome;
    }
    finish_step(how->shared, EVERYONE);
    return result;
}

int move(board *shared, const weft_collective *call)
{
    weft_coll_kind kind = call->kind;
    pattern how = {shared,
                   call,
                   kind == WEFT_COLL_BCAST || kind == WEFT_COLL_SCATTER ? call->root : EVERYONE,
                   kind == WEFT_COLL_GATHER ? call->root : EVERYONE,
                   kind == WEFT_COLL_SCATTER || kind == WEFT_COLL_ALLTOALL,
                   .longest = longest_block(call)};
    int64_t most = how.personal ? CHUNK / shared->size : CHUNK;
    do {
        how.length = smaller(most, how.longest - how.done);
        WEFT_TRY(take_step(&how));
        how.done += how.length;
        if (WEFT_UNLIKELY(call->failed) && how.writers == shared->rank)
            break; /* as the readers have, with an error */
    } while (how.done < how.longest);
    return WEFT_SUCCESS;
}

int64_t longest_block(const weft_collective *call)
{
    if (!call->varying)
        return weft_span_bytes(call->kind == WEFT_COLL_GATHER ? call->send.span
                                                              : call->receive.span);
    int64_t longest = 0;
    for (int member = 0; member < call->team->size; member++) {
        int64_t bytes = weft_span_bytes(weft_block(&call->receive, member));
        longest = bytes > longest ? bytes : longest;
    }
    return longest;
}

int barrier(board *shared, const weft_collective *call)
{
    claim(shared, call, shared->step);
    post(shared, call, 0, EVERYONE);
    wait_for_posts(shared, call, EVERYONE);
    int result = check_other_slots(shared, call, 0);
    finish_step(shared, EVERYONE);
    return result;
}
