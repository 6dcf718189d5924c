/* Lays out the node's wake sets and channels. */
#include <stdlib.h>

#include "sm.h"

enum {
    PAGE = 4096,
    MIN_RING_BYTES = 16 << 10,
    RING_BYTES_A_PROCESS = 4 << 20, /* so a process that hears from all needs no more than this */
    RING_BYTES_A_SLOT = 512,
};

uint32_t slot_count, ring_bytes;

static char *area;
static size_t wake_set_bytes, wake_sets_bytes, channel_bytes;
static endpoint *endpoints;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

int area_open(int64_t max_ring_bytes)
{
    size_t size = (size_t)weft_our_job->local_size;
    ring_bytes = MIN_RING_BYTES;
    while (2 * (int64_t)ring_bytes <= max_ring_bytes &&
           2 * size * ring_bytes <= RING_BYTES_A_PROCESS)
        ring_bytes *= 2;
    slot_count = ring_bytes / RING_BYTES_A_SLOT;
    wake_set_bytes = round_up(sizeof(wake_set) + round_up(size, 64) / 8, WEFT_CACHE_LINE);
    wake_sets_bytes = round_up(size * wake_set_bytes, PAGE);
    channel_bytes = round_up(sizeof(channel) + slot_count * sizeof(slot) + ring_bytes, PAGE);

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
    if (!other->out.shared)
        *other = (endpoint){.out.shared = channel_between(weft_our_job->local_rank, local_rank),
                            .packet_limit = slot_count,
                            .data_limit = ring_bytes,
                            .local_rank = local_rank,
                            .doorbell = &weft_doorbells[local_rank],
                            .in.shared = channel_between(local_rank, weft_our_job->local_rank),
                            .proc = weft_proc_of_local_rank(local_rank)};
    return other;
}
