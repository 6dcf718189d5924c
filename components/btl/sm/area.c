/* Lays out the wake sets and channels of our job's ranks on this node. */
#include <stdlib.h>

#include "sm.h"

enum {
    PAGE = 4096,
    MIN_RING_BYTES = 16 << 10,
    RING_BYTES_A_PROCESS = 4 << 20, /* in the rings towards it, if it hears from all */
    RING_BYTES_A_SLOT = 512,
    MAX_SLOTS = 512, /* each page of slots costs a fault when it is first used */
};

uint32_t job_ring_bytes;

static char *area;
static size_t wake_set_bytes, wake_sets_bytes, channel_bytes;
static endpoint *endpoints;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

size_t wake_set_bytes_for(int senders)
{
    return round_up(sizeof(wake_set) + round_up((size_t)senders, 64) / 8, WEFT_CACHE_LINE);
}

static uint32_t slots_for(uint32_t ring_bytes)
{
    return (uint32_t)weft_min(ring_bytes / RING_BYTES_A_SLOT, MAX_SLOTS);
}

static uint32_t all_cell_bytes_for(uint32_t ring_bytes)
{
    return (uint32_t)weft_min(ring_bytes / 4, MAX_CELLS * MAX_PIECE);
}

size_t channel_bytes_for(uint32_t ring_bytes)
{
    size_t slot_bytes = slots_for(ring_bytes) * sizeof(slot);
    return round_up(sizeof(channel) + slot_bytes + ring_bytes + all_cell_bytes_for(ring_bytes),
                    PAGE);
}

void endpoint_set_channels(endpoint *other, void *out, void *in, uint32_t ring_bytes)
{
    other->out = other->in = (end){.slot_count = slots_for(ring_bytes), .ring_bytes = ring_bytes};
    other->out.shared = out;
    other->in.shared = in;
    other->packet_limit = other->out.slot_count;
    other->data_limit = ring_bytes;
    other->cell_count = 0;
    other->unused_cell_bytes = all_cell_bytes_for(ring_bytes);
    other->doorbell = &weft_doorbells[other->local_rank];
}

int area_open(int64_t max_ring_bytes)
{
    size_t size = (size_t)weft_our_job->local_size;
    uint32_t ring_bytes = MIN_RING_BYTES;
    while (2 * (int64_t)ring_bytes <= max_ring_bytes &&
           2 * size * ring_bytes <= RING_BYTES_A_PROCESS)
        ring_bytes *= 2;
    job_ring_bytes = ring_bytes;
    if (size == 1)
        return weft_node_token() ? WEFT_SUCCESS : weft_decline("this rank has no shared memory");
    wake_set_bytes = wake_set_bytes_for(weft_our_job->local_size);
    wake_sets_bytes = round_up(size * wake_set_bytes, PAGE);
    channel_bytes = channel_bytes_for(ring_bytes);

    void *memory;
    WEFT_TRY(weft_node_area("btl_sm", wake_sets_bytes + size * size * channel_bytes, &memory));
    area = memory;
    endpoints = calloc(size, sizeof *endpoints);
    return endpoints ? WEFT_SUCCESS : weft_out_of_memory();
}

wake_set *wake_set_of(int local_rank)
{
    return (wake_set *)(area + (size_t)local_rank * wake_set_bytes);
}

static channel *channel_between(int sender, int receiver)
{
    size_t place = (size_t)receiver * (size_t)weft_our_job->local_size + (size_t)sender;
    return (channel *)(area + wake_sets_bytes + place * channel_bytes);
}

endpoint *endpoint_at(int local_rank)
{
    endpoint *other = &endpoints[local_rank];
    int us = weft_our_job->local_rank;
    if (!other->out.shared) {
        *other = (endpoint){.local_rank = local_rank,
                            .proc = weft_proc_of_local_rank(local_rank),
                            .wake_set = wake_set_of(local_rank),
                            .our_bit = us};
        endpoint_set_channels(other, channel_between(us, local_rank),
                              channel_between(local_rank, us), job_ring_bytes);
    }
    return other;
}
