/* The btl contract's rule for bulk transfers: offer, fetch and withdraw. */
#include "btl.h"

typedef struct transfer {
    weft_btl_bulk bulk;
    unsigned char *memory;
    bool is_started, is_done;
} transfer;

static void on_done(weft_btl_bulk *bulk, int result)
{
    transfer *ended = (transfer *)bulk;
    require(is_fetching || is_polling(), "done is called outside poll and fetch");
    require(!ended->is_done, "done is called twice");
    ended->is_started = result != WEFT_DECLINED;
    require_success(ended->is_started ? result : WEFT_SUCCESS, "a bulk transfer");
    ended->is_done = true;
}

/* With nothing wanted, the offer is withdrawn unfetched. */
static const struct {
    int64_t offered, wanted;
    int senders_stride, receivers_stride;
} shapes[BULKS] = {{9000003, 9000003, 1, 1}, {300000, 1, 1, 1},      {400000, 0, 1, 1},
                   {400001, 300007, 2, 1},   {300001, 300001, 1, 2}, {300002, 300002, 2, 2}};

static void make_offer(peer *to, transfer *made, int shape)
{
    int64_t bytes = shapes[shape].offered;
    int stride = shapes[shape].senders_stride;
    unsigned char *memory = new_zeroes(bytes * stride);
    write_pattern(memory, bytes, stride, (uint64_t)shape);
    *made = (transfer){{cursor_over(memory, bytes, stride), on_done, {0}}, .memory = memory};
    weft_btl_ticket ticket;
    int result = btl->offer(to->link, &made->bulk, &ticket);
    made->is_started = result != WEFT_DECLINED;
    require_success(made->is_started ? result : WEFT_SUCCESS, "offer");
    size_t ticket_bytes = made->is_started ? ticket.bytes : 0;
    require(!made->is_started || (ticket_bytes > 0 && ticket_bytes <= sizeof ticket.words),
            "a ticket has %zu bytes", ticket_bytes);
    while (!try_cursor(to, TICKET, weft_cursor_of_bytes(ticket.words, (int64_t)ticket_bytes)))
        poll_once();
}

static void start_fetch(peer *from, transfer *made, int shape)
{
    int stride = shapes[shape].receivers_stride;
    unsigned char *memory = new_zeroes(shapes[shape].wanted * stride);
    *made = (transfer){{cursor_over(memory, shapes[shape].wanted, stride), on_done, {0}},
                       .memory = memory};
    if (from->tickets[shape].bytes == 0 || shapes[shape].wanted == 0)
        return;
    is_fetching = made->is_started = true;
    int result = btl->fetch(from->link, &made->bulk, &from->tickets[shape]);
    is_fetching = false;
    made->is_started &= result != WEFT_DECLINED;
    require_success(made->is_started ? result : WEFT_SUCCESS, "fetch");
}

static void end_fetch(peer *from, transfer *fetched, int shape)
{
    int64_t bytes = shapes[shape].wanted;
    int stride = shapes[shape].receivers_stride;
    while (fetched->is_started && !fetched->is_done)
        poll_once();
    if (fetched->is_started)
        require_pattern(fetched->memory, bytes, stride, (uint64_t)shape);
    for (int64_t place = 0; place < bytes && stride == 2; place++)
        require(!fetched->memory[2 * place + 1], "a fetch writes into a gap");
    require(!fetched->memory[bytes * stride], "a fetch writes past its end");
    free(fetched->memory);
    send_to(from, fetched->is_started ? FETCHED : PLAIN, 0, 1);
}

static void end_offer(peer *to, transfer *offered)
{
    while (to->arrived[FETCHED] == to->awaited[FETCHED] && to->arrived[PLAIN] == to->awaited[PLAIN])
        poll_once();
    bool was_fetched = to->arrived[FETCHED] > to->awaited[FETCHED];
    to->awaited[was_fetched ? FETCHED : PLAIN]++;
    while (was_fetched && to->link->finishes_offers && !offered->is_done)
        poll_once();
    require(!offered->is_done || (was_fetched && to->link->finishes_offers),
            "the sender's done is called, although finishes_offers or the fetch is lacking");
    if (offered->is_started && !offered->is_done)
        btl->withdraw(to->link, &offered->bulk);
    free(offered->memory);
}

void moves_bulk_data(void)
{
    require(!btl->offer == !btl->fetch && !btl->offer == !btl->withdraw,
            "it has some of offer, fetch and withdraw, but not all");
    FOR_EACH_PEER (other, peers) {
        transfer offers[BULKS], fetches[BULKS];
        if (!btl->offer)
            return;
        for (int shape = 0; shape < BULKS; shape++)
            make_offer(other, &offers[shape], shape);
        await(other, TICKET, BULKS);
        for (int shape = BULKS - 1; shape >= 0; shape--)
            start_fetch(other, &fetches[shape], shape);
        for (int shape = 0; shape < BULKS; shape++) {
            end_fetch(other, &fetches[shape], shape);
            end_offer(other, &offers[shape]);
            send_to(other, TICKET, 0, 1); /* keeps the next answer from passing this one */
            await(other, TICKET, 1);
        }
    }
}
