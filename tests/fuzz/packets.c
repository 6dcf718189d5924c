/* The headers of pml/match. The input is a row of steps, each some numbers:
       0 KIND LENGTH SOURCE TAG ID BYTES   a packet arrives
       1 BYTES TAG   a receive starts        2 BYTES SYNCHRONOUS   a send starts
       3 WHICH       that one is cancelled
   Once the peer is lost, every request must end. */
#include "pml/match/wire.h"
#include "pml/select.h"
#include "stranger.h"

enum { CONTEXT = 900, MOST_REQUESTS = 8, MOST_BYTES = 4096 };
enum { ARRIVE, RECEIVE, SEND, CANCEL_ONE, STEPS };

static weft_request requests[MOST_REQUESTS];
static int started;

static void arrive(const weft_btl_user *user, weft_proc from, char **input)
{
    int64_t numbers[6];
    for (int each = 0; each < 6; each++)
        numbers[each] = next_number(input);
    packet_kind kind = (packet_kind)(numbers[0] & 255);
    uint64_t origin = kind == CTS ? (uint64_t)numbers[2] : origin_of(CONTEXT, 0, (int)numbers[2]);
    weft_btl_header header =
        header_of(kind, numbers[1], origin, (int)numbers[3], (uint32_t)numbers[4]);
    size_t bytes = (uint64_t)numbers[5] % MOST_BYTES;
    void *payload = calloc(1, bytes);
    REQUIRE(user->deliver(from, &header, payload, bytes) == WEFT_SUCCESS);
    free(payload);
}

static void start(weft_comm *comm, bool sends, char **input)
{
    size_t bytes = (uint64_t)next_number(input) % MOST_BYTES;
    int tag = (int)(next_number(input) % 4);
    if (started == MOST_REQUESTS)
        return;
    weft_request *request = &requests[started++];
    request->transfer = (weft_transfer){.buffer = calloc(1, bytes),
                                        .count = (int64_t)bytes,
                                        .type = WEFT_TYPE(BYTE),
                                        .comm = comm,
                                        .tag = sends     ? 0
                                               : tag < 0 ? WEFT_ANY_TAG
                                                         : tag,
                                        .synchronous = sends && tag};
    (sends ? weft_pml_start_send : weft_pml_start_receive)(request);
}

static void take_step(const weft_btl_user *user, weft_comm *comm, char **input)
{
    uint64_t step = (uint64_t)next_number(input) % STEPS;
    if (step == ARRIVE) {
        arrive(user, comm->peers->first, input);
    } else if (step != CANCEL_ONE) {
        start(comm, step == SEND, input);
    } else {
        uint64_t which = (uint64_t)next_number(input);
        if (which < (uint64_t)started && !requests[which].done)
            weft_pml_cancel(&requests[which]);
    }
}

/* Tells whether all had succeeded. */
static bool end_requests(void)
{
    bool all_well = true;
    for (; started > 0; started--) {
        weft_request *request = &requests[started - 1];
        REQUIRE(request->done && request->status.bytes <= request->transfer.count);
        all_well &= succeeded(weft_request_result(request));
        free(request->transfer.buffer);
    }
    return all_well;
}

static bool accepts(char *input, size_t bytes)
{
    start_once("scripted");
    const weft_btl_user *user = weft_card_address(weft_our_job->rank, "scripted", NULL);
    weft_group peers = {.size = 1, .first = new_stranger()};
    weft_comm comm = {.size = 1, .peer_count = 1, .context = CONTEXT, .peers = &peers};
    const void *card;
    REQUIRE(weft_card_export(weft_our_job->rank, &card, &bytes) == WEFT_SUCCESS);
    REQUIRE(weft_card_adopt(peers.first, card, bytes) == WEFT_SUCCESS);
    while (has_number(input))
        take_step(user, &comm, &input);
    weft_set_message("the input has ended");
    user->lost(peers.first);
    weft_progress();
    weft_pml.forget(CONTEXT);
    return end_requests();
}
