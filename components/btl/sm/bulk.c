/* Long messages by single copy. The receiver copies from the front, and a sender that is inside
   MPI copies from the back at the same time. */
#include "sm.h"

#include <weft/peer.h>

enum { PAGE = 4096, MOST_CHUNK = 1 << 20 };

static bool poll_copies(void);

/* It is polled only while there are offers or unfinished fetches. */
static weft_source source = {.poll = poll_copies};
static neighbour *copying;
static bool is_polled;

static void watch(neighbour *other)
{
    if (other->copying)
        return;
    other->copying = true;
    other->next_copying = copying;
    copying = other;
    if (!is_polled)
        weft_source_add(&source);
    is_polled = true;
}

/* The kernel may refuse some memory, or a process that it allowed before. */
static int read_range(const neighbour *sender, char *to, char *from, int64_t bytes)
{
    int result = weft_node_read(sender->local_rank, &(struct iovec){to, (size_t)bytes}, 1,
                                &(struct iovec){from, (size_t)bytes}, 1);
    return result ? WEFT_DECLINED : result;
}

static int copy_chunk(const neighbour *other, const job *task, uint32_t chunk, bool we_send)
{
    int64_t start = chunk * task->chunk_bytes, left = task->bytes - start;
    int64_t bytes = left < task->chunk_bytes ? left : task->chunk_bytes;
    if (!we_send)
        return read_range(other, task->to + start, task->from + start, bytes);
    return weft_node_write(other->local_rank, &(struct iovec){task->from + start, (size_t)bytes}, 1,
                           &(struct iovec){task->to + start, (size_t)bytes}, 1);
}

/* The job's other fields stay as they are until a taken chunk is finished. */
static bool take_chunk(job *task, bool from_back, uint32_t *chunk)
{
    uint64_t range = atomic_load_explicit(&task->untaken, memory_order_relaxed), rest;
    do {
        uint32_t first = (uint32_t)range, end = (uint32_t)(range >> 32);
        if (first >= end)
            return false;
        *chunk = from_back ? end - 1 : first;
        rest = from_back ? range - (UINT64_C(1) << 32) : range + 1;
    } while (!atomic_compare_exchange_weak(&task->untaken, &range, rest));
    return true;
}

static bool help(neighbour *receiver)
{
    bool worked = false;
    for (job *task = receiver->out.shared->jobs; task < receiver->out.shared->jobs + JOBS; task++)
        for (uint32_t chunk; take_chunk(task, true, &chunk); worked = true) {
            if (copy_chunk(receiver, task, chunk, true) != WEFT_SUCCESS)
                atomic_store(&task->spoiled, true);
            atomic_fetch_add(&task->helped, 1);
            weft_doorbell_ring(receiver->local_rank);
        }
    return worked;
}

/* Ends the fetches whose last chunks the sender has finished. bulk->scratch[0] counts those. */
static bool reap(neighbour *sender)
{
    bool worked = false;
    for (int place = 0; place < JOBS; place++) {
        weft_btl_bulk *bulk = sender->fetches[place];
        job *task = &sender->in.shared->jobs[place];
        if (!bulk)
            continue;
        int result = WEFT_SUCCESS;
        if (atomic_load(&task->helped) != bulk->scratch[0]) {
            if (!(result = weft_peer_check(weft_peer_find(sender->proc))))
                continue;
        } else if (atomic_load(&task->spoiled)) {
            result = read_range(sender, task->to, task->from, task->bytes);
        }
        sender->fetches[place] = NULL;
        bulk->done(bulk, result);
        worked = true;
    }
    return worked;
}

static int vacant_job(const neighbour *sender, bool vacant)
{
    for (int place = 0; place < JOBS; place++)
        if (!sender->fetches[place] == vacant)
            return place;
    return -1;
}

static bool poll_copies(void)
{
    bool worked = false;
    for (neighbour **place = &copying; *place;) {
        neighbour *other = *place;
        worked |= reap(other);
        worked |= other->offers && !weft_node_is_crowded() && help(other);
        other->copying = other->offers || vacant_job(other, false) >= 0;
        if (other->copying)
            place = &other->next_copying;
        else
            *place = other->next_copying;
    }
    is_polled = copying != NULL;
    if (!is_polled)
        weft_source_remove(&source);
    return worked;
}

int sm_offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    neighbour *receiver = link->state;
    if (bulk->data.type || !weft_node_can_copy(receiver->local_rank))
        return WEFT_DECLINED;
    ticket->words[0] = (uintptr_t)weft_cursor_address(&bulk->data);
    ticket->bytes = sizeof ticket->words[0];
    receiver->offers++;
    watch(receiver);
    return WEFT_SUCCESS;
}

void sm_withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)bulk;
    ((neighbour *)link->state)->offers--;
}

/* Each system call is dear, so a message is cut in two unless it is very long. */
static void share_fetch(neighbour *sender, int place, weft_btl_bulk *bulk, char *from)
{
    job *task = &sender->in.shared->jobs[place];
    task->from = from;
    task->to = weft_cursor_address(&bulk->data);
    task->bytes = weft_cursor_left(&bulk->data);
    int64_t half = (task->bytes / 2 / PAGE + (task->bytes % (2 * PAGE) != 0)) * PAGE;
    task->chunk_bytes = half < MOST_CHUNK ? half : MOST_CHUNK;
    uint64_t chunks = (uint64_t)((task->bytes - 1) / task->chunk_bytes + 1);
    atomic_store_explicit(&task->helped, 0, memory_order_relaxed);
    atomic_store_explicit(&task->spoiled, false, memory_order_relaxed);
    atomic_store_explicit(&task->untaken, chunks << 32 | 1, memory_order_release);
    weft_doorbell_ring(sender->local_rank);

    uint32_t chunk = 0;
    do {
        if (copy_chunk(sender, task, chunk, false) != WEFT_SUCCESS)
            atomic_store(&task->spoiled, true);
        chunks--;
    } while (take_chunk(task, false, &chunk));
    bulk->scratch[0] = chunks;
    sender->fetches[place] = bulk;
    watch(sender);
}

int sm_fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    neighbour *sender = link->state;
    if (bulk->data.type || !weft_node_can_copy(sender->local_rank))
        return WEFT_DECLINED;
    char *from = (char *)(uintptr_t)ticket->words[0];
    reap(sender);
    int place = vacant_job(sender, true);
    /* In an exchange, the sender has a fetch of its own to do. */
    if (place < 0 || sender->offers || weft_node_is_crowded()) {
        bulk->done(bulk, read_range(sender, weft_cursor_address(&bulk->data), from,
                                    weft_cursor_left(&bulk->data)));
    } else {
        share_fetch(sender, place, bulk, from);
        reap(sender);
    }
    return WEFT_SUCCESS;
}
