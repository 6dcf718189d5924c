/* Long messages by single copy. The receiver copies from the front, and a sender that is inside MPI
   copies from the back at the same time. protocol.c says when packets are used instead. */
#include "sm.h"

#include <weft/peer.h>

enum { PAGE = 4096, MAX_CHUNK = 1 << 20 };

/* A bulk's scratch, at the receiver. */
typedef struct __attribute__((may_alias)) fetch {
    STAILQ_ENTRY(fetch) link; /* while it is undecided */
    sm_ticket ticket;
    uint64_t senders_chunks;
} fetch;

static bool poll_copies(void);
static int arm(void);

static bool is_settled(void)
{
    return true; /* the core counts the fetches */
}

/* It is polled only while there are offers or unfinished fetches. */
static weft_source source = {.poll = poll_copies, .arm = arm, .settled = is_settled};
static LIST_HEAD(, endpoint) copying;

static fetch *fetch_of(weft_btl_bulk *bulk)
{
    _Static_assert(sizeof(fetch) <= sizeof bulk->scratch, "a fetch fits the scratch");
    return (fetch *)bulk->scratch;
}

static void watch(endpoint *other)
{
    if (other->is_copying)
        return;
    other->is_copying = true;
    STAILQ_INIT(&other->undecided);
    LIST_INSERT_HEAD(&copying, other, copying_link);
    weft_source_add(&source);
}

/* The kernel may refuse some memory, or a process that it allowed before. */
static int read_range(const endpoint *sender, char *to, char *from, int64_t bytes)
{
    int result = weft_node_read(sender->local_rank, &(struct iovec){to, (size_t)bytes}, 1,
                                &(struct iovec){from, (size_t)bytes}, 1);
    return result ? WEFT_DECLINED : result;
}

static void copy_chunk(const endpoint *other, shared_copy *copy, uint32_t chunk, bool we_send)
{
    int64_t start = chunk * copy->chunk_bytes;
    size_t bytes = (size_t)weft_min(copy->bytes - start, copy->chunk_bytes);
    struct iovec from = {copy->from + start, bytes}, to = {copy->to + start, bytes};
    if ((we_send ? weft_node_write(other->local_rank, &from, 1, &to, 1)
                 : weft_node_read(other->local_rank, &to, 1, &from, 1)) != WEFT_SUCCESS)
        atomic_store(&copy->has_failed, true);
}

/* The copy's other fields stay as they are until a chunk that was taken is finished. */
static bool take_chunk(shared_copy *copy, bool from_back, uint32_t *chunk)
{
    uint64_t range = atomic_load_explicit(&copy->untaken, memory_order_relaxed), rest;
    do {
        uint32_t first = (uint32_t)range, end = (uint32_t)(range >> 32);
        if (first >= end)
            return false;
        *chunk = from_back ? end - 1 : first;
        rest = from_back ? range - (UINT64_C(1) << 32) : range + 1;
    } while (!atomic_compare_exchange_weak(&copy->untaken, &range, rest));
    return true;
}

static bool help(endpoint *receiver)
{
    bool worked = false;
    shared_copy *copies = receiver->out.shared->copies;
    protocol_note_presence(receiver);
    for (shared_copy *copy = copies; copy < copies + MAX_SHARED_COPIES; copy++)
        for (uint32_t chunk; take_chunk(copy, true, &chunk); worked = true) {
            copy_chunk(receiver, copy, chunk, true);
            atomic_fetch_add(&copy->helped, 1);
            weft_doorbell_ring(receiver->local_rank);
        }
    return worked;
}

/* Ends the fetches whose last chunks the sender has finished. */
static bool finish_fetches(endpoint *sender)
{
    bool worked = false;
    for (int place = 0; place < MAX_SHARED_COPIES; place++) {
        weft_btl_bulk *bulk = sender->fetches[place];
        shared_copy *copy = &sender->in.shared->copies[place];
        if (!bulk)
            continue;
        int result = WEFT_SUCCESS;
        if (atomic_load(&copy->helped) != fetch_of(bulk)->senders_chunks) {
            if (!(result = weft_peer_check(weft_peer_find(sender->proc))))
                continue;
        } else if (atomic_load(&copy->has_failed)) {
            result = read_range(sender, copy->to, copy->from, copy->bytes);
        }
        sender->fetches[place] = NULL;
        bulk->done(bulk, result);
        worked = true;
    }
    return worked;
}

/* The first shared copy that is vacant, or that is not; or -1. */
static int find_copy(const endpoint *sender, bool vacant)
{
    for (int place = 0; place < MAX_SHARED_COPIES; place++)
        if (!sender->fetches[place] == vacant)
            return place;
    return -1;
}

/* Each system call is costly, so a message is cut in two unless it is very long. */
static void share_copy(endpoint *sender, int place, weft_btl_bulk *bulk)
{
    shared_copy *copy = &sender->in.shared->copies[place];
    copy->from = fetch_of(bulk)->ticket.address;
    copy->to = weft_cursor_address(&bulk->data);
    copy->bytes = weft_cursor_left(&bulk->data);
    int64_t half = (copy->bytes / 2 / PAGE + (copy->bytes % (2 * PAGE) != 0)) * PAGE;
    copy->chunk_bytes = weft_min(half, MAX_CHUNK);
    uint64_t chunks = (uint64_t)((copy->bytes - 1) / copy->chunk_bytes + 1);
    atomic_store_explicit(&copy->helped, 0, memory_order_relaxed);
    atomic_store_explicit(&copy->has_failed, false, memory_order_relaxed);
    atomic_store_explicit(&copy->untaken, chunks << 32 | 1, memory_order_release);
    if (chunks > 2) /* a sleeping sender would wake too late for the second half */
        weft_doorbell_ring(sender->local_rank);

    uint32_t chunk = 0;
    do {
        copy_chunk(sender, copy, chunk, false);
        chunks--;
    } while (take_chunk(copy, false, &chunk));
    fetch_of(bulk)->senders_chunks = chunks;
    sender->fetches[place] = bulk;
    watch(sender);
}

static void start_copy(endpoint *sender, weft_btl_bulk *bulk)
{
    finish_fetches(sender);
    int place = find_copy(sender, true);
    /* When both sides send at once, the sender has a fetch of its own to do. */
    if (place < 0 || sender->offers || weft_node_is_crowded()) {
        bulk->done(bulk, read_range(sender, weft_cursor_address(&bulk->data),
                                    fetch_of(bulk)->ticket.address, weft_cursor_left(&bulk->data)));
    } else {
        share_copy(sender, place, bulk);
        finish_fetches(sender);
    }
}

static bool decide_fetches(endpoint *sender)
{
    bool worked = false;
    for (fetch *first; (first = STAILQ_FIRST(&sender->undecided)); worked = true) {
        weft_btl_bulk *bulk = WEFT_CONTAINER(first, weft_btl_bulk, scratch);
        protocol choice = protocol_choose(sender, &first->ticket, weft_cursor_left(&bulk->data));
        if (choice == UNDECIDED)
            break;
        STAILQ_REMOVE_HEAD(&sender->undecided, link);
        if (choice == PACKETS)
            bulk->done(bulk, WEFT_DECLINED);
        else
            start_copy(sender, bulk);
    }
    return worked;
}

/* The progress thread does not help: it would take the core from the program. */
static bool poll_copies(void)
{
    bool worked = false, may_help = !weft_node_is_crowded() && !weft_is_progress_thread();
    for (endpoint *other = LIST_FIRST(&copying), *next; other; other = next) {
        worked |= other->offers && may_help && help(other);
        worked |= decide_fetches(other);
        worked |= finish_fetches(other);
        next = LIST_NEXT(other, copying_link);
        other->is_copying =
            other->offers || !STAILQ_EMPTY(&other->undecided) || find_copy(other, false) >= 0;
        if (!other->is_copying)
            LIST_REMOVE(other, copying_link);
    }
    if (LIST_EMPTY(&copying))
        weft_source_remove(&source);
    return worked;
}

static int arm(void)
{
    const endpoint *other;
    LIST_FOREACH (other, &copying, copying_link)
        if (!STAILQ_EMPTY(&other->undecided))
            return WEFT_ARM_BUSY;
    return WEFT_ARM_DOORBELL;
}

int sm_offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    endpoint *receiver = link->state;
    if (bulk->data.type || !weft_node_can_copy(receiver->local_rank))
        return WEFT_DECLINED;
    sm_ticket ours = protocol_describe(receiver, &bulk->data);
    memcpy(ticket->words, &ours, ticket->bytes = sizeof ours);
    receiver->offers++;
    watch(receiver);
    return WEFT_SUCCESS;
}

void sm_withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)bulk;
    ((endpoint *)link->state)->offers--;
}

int sm_fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    endpoint *sender = link->state;
    if (bulk->data.type || !weft_node_can_copy(sender->local_rank))
        return WEFT_DECLINED;
    protocol_note_receive(sender, &bulk->data);
    fetch *started = fetch_of(bulk);
    memcpy(&started->ticket, ticket->words, sizeof started->ticket);
    protocol choice = protocol_choose(sender, &started->ticket, weft_cursor_left(&bulk->data));
    if (choice == SINGLE_COPY) {
        start_copy(sender, bulk);
    } else if (choice == UNDECIDED) {
        watch(sender);
        STAILQ_INSERT_TAIL(&sender->undecided, started, link);
    }
    return choice == PACKETS ? WEFT_DECLINED : WEFT_SUCCESS;
}
