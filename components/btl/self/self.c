/* Messages from a process to itself. */
#include <stdlib.h>
#include <weft/btl.h>

typedef struct packet {
    struct packet *next;
    weft_btl_header header;
    int64_t bytes;
    char payload[];
} packet;

static int64_t eager_limit;
static const weft_btl_user *user;
static packet *first, **end = &first;

static bool deliver_all(void);

static int arm(void)
{
    return WEFT_ARM_POLL_ME; /* only a lack of memory leaves a packet here */
}

/* It is polled only while it holds packets. */
static weft_source source = {.poll = deliver_all, .arm = arm};

static bool deliver_all(void)
{
    for (packet *oldest; (oldest = first); free(oldest)) {
        if (user->deliver(weft_our_job->rank, &oldest->header, oldest->payload,
                          (size_t)oldest->bytes) == WEFT_AGAIN)
            return false;
        first = oldest->next;
    }
    end = &first;
    weft_source_remove(&source);
    return true;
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
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    (void)link;
    int64_t bytes = weft_cursor_left(payload);
    packet *newest = malloc(sizeof *newest + (size_t)bytes);
    if (!newest)
        return weft_out_of_memory();
    *newest = (packet){.header = *header, .bytes = bytes};
    weft_cursor_pack(payload, newest->payload, bytes);
    if (!first)
        weft_source_add(&source);
    *end = newest;
    end = &newest->next;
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
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw};

WEFT_COMPONENT(btl, self, .summary = "Messages from a process to itself", .priority = 100,
               .params = params, .ops = &ops);
