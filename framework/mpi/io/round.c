/* Collective I/O in rounds. Each round covers the next stretch of the file that any rank needs,
   and cuts it into one window for each aggregator. The ranks tell the aggregators their pieces,
   and each aggregator reads or writes its window in as few system calls as it can. A rank that
   fails goes on to the end of the round, so that nobody hangs; the next reduction tells all. */
#include "mpi/io/round.h"

#include <stdio.h>
#include <weft/pml.h>

#include "coll/collectives.h"

enum { TAG_COMBS, TAG_DATA };
enum { PAGE_BYTES = 4096, LEAST_WINDOW = 64 << 10 };

static weft_step plan, send_pieces, serve_next, collect_messages;

int weft_rounds_init(weft_rounds *rounds, int ranks)
{
    rounds->given = calloc(2 * (size_t)ranks, sizeof *rounds->given);
    if (!rounds->given)
        return weft_out_of_memory();
    rounds->taken = rounds->given + ranks;
    return WEFT_SUCCESS;
}

void weft_rounds_clear(weft_rounds *rounds)
{
    free(rounds->given);
    free(rounds->combs.memory);
    free(rounds->messages.memory);
    free(rounds->window.memory);
    free(rounds->covered.memory);
    free(rounds->peer_combs.memory);
    free(rounds->peer_data.memory);
}

static weft_comm *comm_of(const weft_rounds *rounds)
{
    return rounds->transfer->file->comm;
}

static bool is_well(const weft_rounds *rounds)
{
    return rounds->transfer->result == WEFT_SUCCESS;
}

/* Without the lock, since these copy much or block. */
static void do_unlocked(weft_rounds *rounds, int (*work)(weft_rounds *rounds))
{
    if (!is_well(rounds))
        return;
    weft_unlock();
    weft_transfer_note(rounds->transfer, work(rounds));
    weft_lock();
}

static weft_call *form_of(weft_rounds *rounds)
{
    return rounds->blocking ? NULL : &rounds->call;
}

static void after_collective(weft_rounds *rounds, int result, weft_step *next)
{
    if (weft_transfer_note(rounds->transfer, result)) {
        rounds->awaited = rounds->call.request;
        rounds->next = next;
    }
}

static void after_message(weft_rounds *rounds, weft_request *message, weft_step *next)
{
    rounds->awaited = message;
    rounds->next = next;
}

static void post(const weft_rounds *rounds, weft_request *message, bool sending, int peer, int tag,
                 const void *data, int64_t bytes)
{
    message->transfer = (weft_transfer){.buffer = (void *)data,
                                        .count = bytes,
                                        .type = WEFT_TYPE(BYTE),
                                        .comm = comm_of(rounds),
                                        .peer = peer,
                                        .tag = tag};
    (sending ? weft_pml_start_send : weft_pml_start_receive)(message);
}

/* Spread evenly, and so over the nodes. */
static int aggregator_rank(const weft_file *file, int64_t aggregator)
{
    return (int)(aggregator * file->comm->size / file->hints.aggregators);
}

static int64_t comb_bytes(const weft_share *share)
{
    return share->combs * (int64_t)sizeof(weft_comb);
}

/* ---- Between rounds ---- */

void weft_rounds_propose(weft_rounds *rounds)
{
    const weft_file *file = rounds->transfer->file;
    const weft_cursor *place = &rounds->transfer->place;
    weft_bounds *bounds = &rounds->bounds;
    *bounds = (weft_bounds){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    if (!is_well(rounds)) {
        bounds->failed_rank = file->comm->rank;
    } else if (weft_cursor_left(place) > 0) {
        int64_t budget = 2 * file->hints.buffer_bytes;
        bounds->first = weft_place_offset(place, place->position);
        bounds->negated_end = -weft_place_offset(place, place->end - 1) - 1;
        if (weft_cursor_left(place) > budget)
            bounds->limit = weft_place_offset(place, place->position + budget);
    }
    after_collective(rounds,
                     weft_allreduce(WEFT_IN_PLACE, bounds, sizeof *bounds / sizeof(int64_t),
                                    WEFT_TYPE(INT64_T), WEFT_OP(MIN), file->comm, form_of(rounds)),
                     plan);
}

static void accept_failure(weft_rounds *rounds)
{
    weft_transfer_note(rounds->transfer,
                       weft_error(rounds->verdict.result, "on rank %d: %s",
                                  (int)rounds->bounds.failed_rank, rounds->verdict.message));
}

static void spread_failure(weft_rounds *rounds)
{
    const weft_file_transfer *transfer = rounds->transfer;
    rounds->verdict.result = transfer->result;
    snprintf(rounds->verdict.message, sizeof rounds->verdict.message, "%s",
             transfer->failure ? transfer->failure : "out of memory");
    after_collective(rounds,
                     weft_bcast(&rounds->verdict, sizeof rounds->verdict, WEFT_TYPE(BYTE),
                                (int)rounds->bounds.failed_rank, comm_of(rounds), form_of(rounds)),
                     accept_failure);
}

/* ---- As the owner of pieces ---- */

static void choose_windows(weft_rounds *rounds)
{
    const weft_file_hints *hints = &rounds->transfer->file->hints;
    weft_bounds *bounds = &rounds->bounds;
    bounds->limit = weft_min(bounds->limit, -bounds->negated_end);
    rounds->start = bounds->first - bounds->first % weft_min(PAGE_BYTES, hints->buffer_bytes);
    int64_t pages = (bounds->limit - rounds->start - 1) / hints->aggregators / PAGE_BYTES + 1;
    int64_t even = weft_min(pages, hints->buffer_bytes) * PAGE_BYTES;
    rounds->window_bytes = weft_min(weft_most(even, LEAST_WINDOW), hints->buffer_bytes);
}

static int list_pieces(weft_rounds *rounds)
{
    weft_file_transfer *transfer = rounds->transfer;
    const weft_file *file = transfer->file;
    int64_t start = rounds->start, listed = 0, messages = 0;
    for (int64_t each = 0; each < file->hints.aggregators; each++) {
        int64_t end = start + weft_min(rounds->window_bytes, rounds->bounds.limit - start);
        int rank = aggregator_rank(file, each);
        weft_share *share = &rounds->given[rank];
        WEFT_TRY(weft_pieces_list(&transfer->place, start, end, &rounds->combs, listed, share));
        listed += share->combs;
        rounds->bytes += share->bytes;
        messages += share->bytes ? 2 : 0;
        start = end;
    }
    WEFT_TRY(weft_room_reserve(&rounds->messages, messages * (int64_t)sizeof(weft_request)));
    return (transfer->writing ? weft_payload_take : weft_payload_offer)(
        &transfer->payload, rounds->bytes, &rounds->own_data);
}

static void plan(weft_rounds *rounds)
{
    if (rounds->bounds.failed_rank != INT64_MAX) {
        spread_failure(rounds);
        return;
    }
    if (rounds->bounds.first == INT64_MAX)
        return;
    weft_comm *comm = comm_of(rounds);
    size_t all_shares = (size_t)comm->size * sizeof(weft_share);
    choose_windows(rounds);
    rounds->bytes = 0;
    memset(rounds->given, 0, all_shares);
    do_unlocked(rounds, list_pieces);
    if (!is_well(rounds))
        memset(rounds->given, 0, all_shares);
    after_collective(rounds,
                     weft_alltoall(rounds->given, sizeof(weft_share), WEFT_TYPE(BYTE),
                                   rounds->taken, sizeof(weft_share), WEFT_TYPE(BYTE), comm,
                                   form_of(rounds)),
                     send_pieces);
}

static int deliver(weft_rounds *rounds)
{
    return weft_payload_deliver(&rounds->transfer->payload, rounds->bytes);
}

static void collect_messages(weft_rounds *rounds)
{
    if (rounds->message_count > 0) {
        weft_request *messages = rounds->messages.memory;
        after_message(rounds, &messages[--rounds->message_count], collect_messages);
        return;
    }
    if (!rounds->transfer->writing)
        do_unlocked(rounds, deliver);
    rounds->next = weft_rounds_propose;
}

/* ---- As an aggregator ---- */

static int open_window(weft_rounds *rounds)
{
    const weft_file *file = rounds->transfer->file;
    int64_t most_combs = 0, most_data = 0;
    for (const weft_share *share = rounds->taken; share < rounds->taken + file->comm->size;
         share++) {
        most_combs = weft_most(most_combs, comb_bytes(share));
        most_data = weft_most(most_data, share->bytes);
    }
    WEFT_TRY(weft_room_reserve(&rounds->peer_combs, most_combs));
    WEFT_TRY(weft_room_reserve(&rounds->peer_data, most_data));
    WEFT_TRY(weft_room_reserve(&rounds->window, rounds->end));
    if (rounds->transfer->writing) {
        int64_t bytes = (rounds->end + 63) / 64 * (int64_t)sizeof(uint64_t);
        WEFT_TRY(weft_room_reserve(&rounds->covered, bytes));
        memset(rounds->covered.memory, 0, (size_t)bytes);
        return WEFT_SUCCESS;
    }
    int64_t bytes = rounds->end - rounds->first, got;
    if (file->apart)
        weft_posix_refresh(file->descriptor);
    WEFT_TRY(weft_read_fully(file, (char *)rounds->window.memory + rounds->first, bytes,
                             rounds->window_start + rounds->first, &got));
    if (got < bytes)
        return weft_error(WEFT_ERR_IO, "%s became shorter while it was read",
                          weft_path_label(file->path));
    return WEFT_SUCCESS;
}

/* Only the bytes that some rank gave: what lies between them may be another writer's. */
static int write_window(weft_rounds *rounds)
{
    const uint64_t *covered = rounds->covered.memory;
    for (int64_t from = rounds->first; from < rounds->end;) {
        int64_t to = weft_covered_find(covered, from, rounds->end, false);
        WEFT_TRY(weft_write_fully(rounds->transfer->file, (char *)rounds->window.memory + from,
                                  to - from, rounds->window_start + from));
        from = weft_covered_find(covered, to, rounds->end, true);
    }
    return WEFT_SUCCESS;
}

/* Each aggregator starts with the rank after its own, so they do not all queue for one. */
static int peer_of(const weft_rounds *rounds)
{
    const weft_comm *comm = comm_of(rounds);
    return (comm->rank + rounds->served) % comm->size;
}

static int copy_pieces(weft_rounds *rounds)
{
    int peer = peer_of(rounds), count = rounds->taken[peer].combs;
    bool own = peer == comm_of(rounds)->rank;
    const weft_comb *combs = own ? rounds->own_combs : rounds->peer_combs.memory;
    char *data = own ? rounds->own_data : rounds->peer_data.memory;
    if (rounds->transfer->writing)
        weft_pieces_scatter(combs, count, data, rounds->window.memory, rounds->covered.memory);
    else
        weft_pieces_gather(combs, count, rounds->window.memory, data);
    return WEFT_SUCCESS;
}

static void copy_and_go_on(weft_rounds *rounds)
{
    do_unlocked(rounds, copy_pieces);
    rounds->next = serve_next;
}

/* After a failure there may be no buffers. The messages then still match, and carry nothing. */
static void move_data(weft_rounds *rounds)
{
    bool writing = rounds->transfer->writing;
    int peer = peer_of(rounds);
    if (!writing)
        do_unlocked(rounds, copy_pieces);
    post(rounds, &rounds->data_message, !writing, peer, TAG_DATA, rounds->peer_data.memory,
         is_well(rounds) ? rounds->taken[peer].bytes : 0);
    after_message(rounds, &rounds->data_message, writing ? copy_and_go_on : serve_next);
}

static void serve_next(weft_rounds *rounds)
{
    const weft_comm *comm = comm_of(rounds);
    while (++rounds->served <= comm->size && rounds->taken[peer_of(rounds)].bytes == 0) {
    }
    int peer = peer_of(rounds);
    if (rounds->served > comm->size) {
        if (rounds->transfer->writing)
            do_unlocked(rounds, write_window);
        rounds->next = collect_messages;
    } else if (peer == comm->rank) {
        rounds->next = copy_and_go_on;
    } else {
        post(rounds, &rounds->comb_message, false, peer, TAG_COMBS, rounds->peer_combs.memory,
             is_well(rounds) ? comb_bytes(&rounds->taken[peer]) : 0);
        after_message(rounds, &rounds->comb_message, move_data);
    }
}

static void start_serving(weft_rounds *rounds)
{
    const weft_file *file = rounds->transfer->file;
    rounds->first = INT64_MAX;
    rounds->end = 0;
    for (const weft_share *share = rounds->taken; share < rounds->taken + file->comm->size; share++)
        if (share->bytes) {
            rounds->first = weft_min(rounds->first, share->first);
            rounds->end = weft_most(rounds->end, share->end);
        }
    rounds->next = collect_messages;
    if (rounds->end == 0)
        return;
    /* The inverse of aggregator_rank. */
    int64_t aggregator =
        (file->comm->rank * file->hints.aggregators + file->comm->size - 1) / file->comm->size;
    rounds->window_start = rounds->start + aggregator * rounds->window_bytes;
    rounds->served = 0;
    do_unlocked(rounds, open_window);
    rounds->next = serve_next;
}

static void send_pieces(weft_rounds *rounds)
{
    const weft_comm *comm = comm_of(rounds);
    const weft_comb *combs = rounds->combs.memory;
    weft_request *messages = rounds->messages.memory;
    char *data = rounds->own_data;
    for (int rank = 0; rank < comm->size; rank++) {
        const weft_share *share = &rounds->given[rank];
        if (share->bytes == 0)
            continue;
        if (rank == comm->rank) {
            rounds->own_combs = combs;
            rounds->own_data = data;
        } else {
            post(rounds, &messages[rounds->message_count++], true, rank, TAG_COMBS, combs,
                 comb_bytes(share));
            post(rounds, &messages[rounds->message_count++], rounds->transfer->writing, rank,
                 TAG_DATA, data, share->bytes);
        }
        combs += share->combs;
        data += share->bytes;
    }
    rounds->next = start_serving;
}
