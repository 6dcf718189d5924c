/* Barrier, allgather, alltoall and the neighbourhood collectives: no root and no operator. */
#include "algorithms.h"

enum { WINDOW = 32 }; /* members with which messages are in flight at once */

/* Sends to member rank + distance, and receives from member rank - distance. */
static void shift(weft_plan *plan, const weft_team *team, int distance, weft_span out, weft_span in)
{
    weft_plan_send(plan, team, wrap_add(team->rank, distance, team->size), out);
    weft_plan_receive(plan, team, wrap_add(team->rank, -distance, team->size), in);
    weft_plan_wait(plan);
}

void barrier_dissemination(weft_plan *plan, const weft_collective *call)
{
    for (int64_t distance = 1; distance < call->team->size; distance *= 2)
        shift(plan, call->team, (int)distance, no_data(), no_data());
}

/* Sparse exchanges are common, and both sides know which blocks are empty. */
static bool needs_message(const weft_collective *call, weft_span data)
{
    return !call->varying || weft_span_bytes(data) > 0;
}

void exchange(weft_plan *plan, const weft_collective *call, pieces send, pieces receive)
{
    const weft_team *peers = call->remote ? call->remote : call->team;
    int rank = call->team->rank;
    int circle = peers->size > call->team->size ? peers->size : call->team->size;
    for (int64_t near = call->remote ? 0 : 1; near < circle; near += WINDOW) {
        int far = (int)weft_min(near + WINDOW, circle);
        weft_plan_wait(plan);
        for (int distance = (int)near; distance < far; distance++) {
            int to = wrap_add(rank, distance, circle);
            if (to < peers->size && needs_message(call, piece(&send, to)))
                weft_plan_send(plan, peers, to, piece(&send, to));
        }
        for (int distance = (int)near; distance < far; distance++) {
            int from = wrap_add(rank, -distance, circle);
            if (from < peers->size && needs_message(call, piece(&receive, from)))
                weft_plan_receive(plan, peers, from, piece(&receive, from));
        }
    }
}

void ring_allgather(weft_plan *plan, const weft_team *team, pieces data, int root)
{
    int rank = team->rank, size = team->size;
    int next = wrap_add(rank, 1, size), previous = wrap_add(rank, -1, size);
    for (int round = 0; round < size - 1; round++) {
        if (next != root)
            weft_plan_send(plan, team, next, piece(&data, wrap_add(rank, -round, size)));
        if (rank != root)
            weft_plan_receive(plan, team, previous, piece(&data, wrap_add(previous, -round, size)));
        weft_plan_wait(plan);
    }
}

void unpack_blocks(weft_plan *plan, const weft_blocks *blocks, int first, int count,
                   weft_span packed)
{
    if (!blocks->table) {
        weft_plan_copy(plan, run_of(blocks->span, first, count), packed);
        return;
    }
    for (int member = first; member < first + count; member++) {
        weft_span block = weft_block(blocks, member);
        packed.count = weft_span_bytes(block);
        weft_plan_copy(plan, block, packed);
        packed = run_of(packed, 1, 1);
    }
}

/* The bytes in the blocks of `count` members, starting at ours and wrapping around. */
static int64_t bytes_from_ours(const weft_collective *call, int count)
{
    int rank = call->team->rank, before_end = (int)weft_min(count, call->team->size - rank);
    return bytes_in(&call->receive, rank, before_end) +
           bytes_in(&call->receive, 0, count - before_end);
}

/* Bruck's algorithm: each round doubles the run of blocks that a member holds. */
void allgather_bruck(weft_plan *plan, const weft_collective *call)
{
    int rank = call->team->rank, size = call->team->size;
    weft_span all = packed_buffer(plan, bytes_from_ours(call, size));
    int64_t held = bytes_from_ours(call, 1);
    weft_plan_copy(plan, weft_span_slice(all, 0, held), call->send.span);
    for (int count = 1; count < size;) {
        int more = (int)weft_min(count, size - count);
        int64_t gained = bytes_from_ours(call, count + more) - held;
        shift(plan, call->team, -count, weft_span_slice(all, 0, bytes_from_ours(call, more)),
              weft_span_slice(all, held, gained));
        held += gained;
        count += more;
    }
    int64_t to_end = bytes_from_ours(call, size - rank);
    unpack_blocks(plan, &call->receive, rank, size - rank, weft_span_slice(all, 0, to_end));
    unpack_blocks(plan, &call->receive, 0, rank, weft_span_slice(all, to_end, held - to_end));
}

void allgather_ring(weft_plan *plan, const weft_collective *call)
{
    weft_plan_copy(plan, weft_block(&call->receive, call->team->rank), call->send.span);
    ring_allgather(plan, call->team, blocks_of(&call->receive), -1);
}

void allgather_direct(weft_plan *plan, const weft_collective *call)
{
    exchange(plan, call, whole_of(call->send.span), blocks_of(&call->receive));
    weft_plan_copy(plan, weft_block(&call->receive, call->team->rank), call->send.span);
}

/* Copies the blocks whose number has the bit `distance` to or from `packed`; counts them. */
static int copy_marked(weft_plan *plan, weft_span held, weft_span packed, int distance, int size,
                       bool outwards)
{
    int copied = 0;
    for (int64_t first = distance; first < size; first += 2 * (int64_t)distance) {
        int count = (int)weft_min(distance, size - first);
        weft_span home = run_of(held, (int)first, count), away = run_of(packed, copied, count);
        weft_plan_copy(plan, outwards ? away : home, outwards ? home : away);
        copied += count;
    }
    return copied;
}

/* Bruck's algorithm: a block for member rank + d moves once for each set bit of d. */
void alltoall_bruck(weft_plan *plan, const weft_collective *call)
{
    int rank = call->team->rank, size = call->team->size;
    int64_t bytes = weft_span_bytes(call->receive.span);
    weft_span held = weft_span_slice(packed_buffer(plan, 2 * bytes * size), 0, bytes);
    weft_span out = run_of(held, size, 1), in = run_of(out, size / 2, 1);
    weft_plan_copy(plan, run_of(held, 0, size - rank), run_of(call->send.span, rank, size - rank));
    weft_plan_copy(plan, run_of(held, size - rank, rank), run_of(call->send.span, 0, rank));
    for (int64_t distance = 1; distance < size; distance *= 2) {
        int count = copy_marked(plan, held, out, (int)distance, size, true);
        shift(plan, call->team, (int)distance, run_of(out, 0, count), run_of(in, 0, count));
        copy_marked(plan, held, in, (int)distance, size, false);
    }
    for (int distance = 0; distance < size; distance++)
        weft_plan_copy(plan, weft_block(&call->receive, wrap_add(rank, -distance, size)),
                       run_of(held, distance, 1));
}

/* Pairwise exchange: in round r, members i and r - i swap blocks through one temporary block. */
static void pairwise_in_place(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    int64_t largest = 0;
    for (int member = 0; member < team->size; member++)
        largest = weft_max(largest, weft_span_bytes(weft_block(&call->receive, member)));
    weft_span buffer = packed_buffer(plan, largest);
    for (int round = 0; round < team->size; round++) {
        int partner = wrap_add(round, -team->rank, team->size);
        weft_span block = weft_block(&call->receive, partner);
        if (partner == team->rank || !needs_message(call, block))
            continue;
        buffer.count = weft_span_bytes(block);
        weft_plan_copy(plan, buffer, block);
        weft_plan_send(plan, team, partner, buffer);
        weft_plan_receive(plan, team, partner, block);
        weft_plan_wait(plan);
    }
}

void alltoall_direct(weft_plan *plan, const weft_collective *call)
{
    int rank = call->team->rank;
    if (call->in_place) {
        pairwise_in_place(plan, call);
        return;
    }
    exchange(plan, call, blocks_of(&call->send), blocks_of(&call->receive));
    weft_plan_copy(plan, weft_block(&call->receive, rank), weft_block(&call->send, rank));
}

void neighbours_direct(weft_plan *plan, const weft_collective *call)
{
    const weft_neighbours *near = call->neighbours;
    pieces send = call->kind == WEFT_COLL_NEIGHBOR_ALLGATHER ? whole_of(call->send.span)
                                                             : blocks_of(&call->send);
    for (int i = 0; i < near->destination_count; i++)
        if (near->destinations[i] != WEFT_PROC_NULL)
            weft_plan_send(plan, call->team, near->destinations[i], piece(&send, i));
    /* In a periodic dimension of one or two, both neighbours are one rank, and order decides. */
    for (int i = 0; i < near->source_count; i++) {
        int block = near->paired ? i ^ 1 : i;
        if (near->sources[block] != WEFT_PROC_NULL)
            weft_plan_receive(plan, call->team, near->sources[block],
                              weft_block(&call->receive, block));
    }
}
