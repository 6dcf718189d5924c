/* Messages from a process to itself. */
#include <stdlib.h>
#include <sys/queue.h>
#include <weft/btl.h>

/* Packets up to SHORT_BYTES all have that capacity, and some are kept for reuse. */
enum { SHORT_BYTES = 64, MAX_SPARE = 256 };

typedef struct packet {
    STAILQ_ENTRY(packet) link;
    weft_btl_header header;
    size_t bytes;
    char payload[];
} packet;

static int64_t eager_limit;
static const weft_btl_user *user;
static STAILQ_HEAD(, packet) queued = STAILQ_HEAD_INITIALIZER(queued);
static packet *spare[MAX_SPARE];
static int spare_count;

static bool deliver_all(void);

static int arm(void)
{
    return WEFT_ARM_POLL_ME; /* only a lack of memory leaves a packet here */
}

/* It is polled only while it holds packets. */
static weft_source source = {.poll = deliver_all, .arm = arm};

static bool deliver_all(void)
{
    for (packet *oldest; (oldest = STAILQ_FIRST(&queued));) {
        if (user->deliver(weft_our_job->rank, &oldest->header, oldest->payload, oldest->bytes) ==
            WEFT_AGAIN)
            return false;
        STAILQ_REMOVE_HEAD(&queued, link);
        if (oldest->bytes <= SHORT_BYTES && spare_count < MAX_SPARE)
            spare[spare_count++] = oldest;
        else
            free(oldest);
    }
    weft_source_remove(&source);
    return true;
}

/* Gives the place for the payload, or NULL where memory has run out. */
static inline char *enqueue(uint64_t word0, uint64_t word1, uint64_t word2, size_t bytes)
{
    packet *newest = bytes <= SHORT_BYTES && spare_count
                         ? spare[--spare_count]
                         : malloc(sizeof *newest + (bytes < SHORT_BYTES ? SHORT_BYTES : bytes));
    if (!newest)
        return NULL;
    newest->header = (weft_btl_header){{word0, word1, word2}};
    newest->bytes = bytes;
    if (STAILQ_EMPTY(&queued))
        weft_source_add(&source);
    STAILQ_INSERT_TAIL(&queued, newest, link);
    return newest->payload;
}

static int open_self(const weft_btl_user *above)
{
    user = above;
    return WEFT_SUCCESS;
}

static int connect_self(weft_btl_link *link)
{
    if (link->peer != weft_our_job->rank)
        return weft_decline("it reaches only this process");
    link->eager_limit = eager_limit;
    link->short_limit = SHORT_BYTES;
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    (void)link;
    int64_t bytes = weft_cursor_left(payload);
    char *place = enqueue(header->words[0], header->words[1], header->words[2], (size_t)bytes);
    if (!place)
        return weft_out_of_memory();
    weft_cursor_pack(payload, place, bytes);
    return WEFT_SUCCESS;
}

static int send_short(weft_btl_link *link, uint64_t word0, uint64_t word1, uint64_t word2,
                      const void *payload, size_t bytes)
{
    (void)link;
    char *place = enqueue(word0, word1, word2, bytes);
    if (!place)
        return weft_out_of_memory();
    weft_copy(place, payload, (int64_t)bytes);
    return WEFT_SUCCESS;
}

static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    (void)link;
    ticket->bytes = sizeof bulk->data;
    memcpy(ticket->words, &bulk->data, sizeof bulk->data);
    return WEFT_SUCCESS;
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    (void)link;
    weft_cursor offered;
    memcpy(&offered, ticket->words, sizeof offered);
    weft_cursor_copy(&bulk->data, &offered, weft_cursor_left(&bulk->data));
    bulk->done(bulk, WEFT_SUCCESS);
    return WEFT_SUCCESS;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)link, (void)bulk;
}

static const weft_param params[] = {{"eager_limit", WEFT_PARAM_SIZE, "128k", &eager_limit,
                                     "Longer messages wait for their receive",
                                     .least = WEFT_BTL_WHOLE},
                                    {0}};

static const weft_btl_ops ops = {.open = open_self,
                                 .connect = connect_self,
                                 .send = send_packet,
                                 .send_short = send_short,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw};

WEFT_COMPONENT(btl, self, .summary = "Messages from a process to itself", .priority = 100,
               .params = params, .ops = &ops);
