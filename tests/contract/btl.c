/* The contract of a btl component: btl NAME. The program stands in for the pml, and drives the
   component's operations itself, between every two ranks that it connects. */
// run: -n 1 --mca btl self -- self
// run: -n 3 --mca btl self,sm -- sm
// run: -n 3 --mca btl self,tcp -- tcp
#include <weft/peer.h>

#include "boot/boot.h"
#include "btl.h"
#include "btl/select.h"
#include "datatype/types.h"
#include "mca/loader.h"
#include "mca/param.h"
#include "proc/runtime.h"
#include "progress/idle.h"

enum { LONGEST_PACKET = 140000, NAP_US = 30000 };

static const char ORDER[] = "packets from one sender arrive in order, and once";
static const char RELIABLE[] = "no packet is lost, however many are sent";

const weft_btl_ops *btl;
peer **peers;
bool is_fetching;

static peer *by_rank;
static int peer_count;
static weft_datatype *every_second_byte;
static bool refuses_packets;
static uint64_t rounds;
static uint64_t missing_number;
static peer *missing_from; /* the sender of a packet that another has overtaken */

void require_success(int result, const char *what)
{
    require(result == WEFT_SUCCESS, "%s fails: %s", what, weft_message());
}

static bool count_round(void)
{
    rounds++;
    return false;
}

/* Inside a poll, weft_progress does nothing. */
bool is_polling(void)
{
    uint64_t before = rounds;
    weft_progress();
    return rounds == before;
}

weft_cursor cursor_over(unsigned char *memory, int64_t bytes, int stride)
{
    return stride == 1 ? weft_cursor_of_bytes(memory, bytes)
                       : weft_cursor_of(memory, bytes, every_second_byte);
}

bool try_cursor(peer *to, kind what, weft_cursor data)
{
    int64_t before = data.position, bytes = weft_cursor_left(&data);
    weft_btl_header header = {{what | UINT64_C(0xfedcba98) << 32, to->sent, (uint64_t)bytes}};
    bool is_short = btl->send_short && !data.type && bytes <= to->link->short_limit && to->sent % 2;
    int result = is_short
                     ? btl->send_short(to->link, header.words[0], header.words[1], header.words[2],
                                       weft_cursor_address(&data), (size_t)bytes)
                     : btl->send(to->link, &header, &data);
    data.position += is_short && result == WEFT_SUCCESS ? bytes : 0;
    int64_t taken = data.position - before;
    memset(&header, 0, sizeof header);
    if (result == WEFT_AGAIN) {
        require_equal(taken, 0, "the payload that a refused send took");
        return false;
    }
    require_success(result, "send");
    require(taken <= bytes &&
                (taken == bytes || (taken >= WEFT_BTL_WHOLE && bytes > to->link->whole_limit)),
            "send took %lld bytes of %lld", (long long)taken, (long long)bytes);
    to->sent++;
    return true;
}

static bool try_send(peer *to, kind what, int64_t bytes, int stride)
{
    static unsigned char payload[2 * LONGEST_PACKET];
    write_pattern(payload, bytes, stride, to->sent);
    bool is_sent = try_cursor(to, what, cursor_over(payload, bytes, stride));
    memset(payload, 0, (size_t)(bytes * stride)); /* nothing of it may be kept */
    return is_sent;
}

static void echo(peer *to)
{
    while (to->owed_echoes > 0 && try_send(to, PLAIN, 100, 1))
        to->owed_echoes--;
}

/* Never arms, so that only the rules about `arm` depend on it. On a busy machine, a nap costs less
   than a yield. */
void poll_once(void)
{
    static unsigned idle_rounds;
    if (!weft_progress() && ++idle_rounds % 16 == 0)
        usleep(1);
    FOR_EACH_PEER (each, peers)
        echo(each);
}

/* Tells whether a packet is the next. A gap is taken for a loss until the missing packet comes. */
static bool is_in_turn(peer *from, uint64_t number)
{
    if (number < from->heard || (from == missing_from && number == missing_number)) {
        hold_to(ORDER);
        require(false, "packet %llu came late or twice", (unsigned long long)number);
    }
    if (number > from->heard && !missing_from) {
        missing_from = from;
        missing_number = from->heard;
        hold_to(RELIABLE);
        alarm(2);
    }
    return !missing_from;
}

static int deliver(weft_proc proc, const weft_btl_header *header, const void *payload, size_t bytes)
{
    static unsigned offers;
    require(is_polling(), "a packet is delivered outside poll");
    require(proc >= 0 && proc < size, "a packet comes from process %d", proc);
    peer *from = &by_rank[proc];
    kind what = (uint32_t)header->words[0];
    uint64_t offered = header->words[2];
    require(what < KINDS && header->words[0] >> 32 == 0xfedcba98, "a header has changed");
    if (!is_in_turn(from, header->words[1]))
        return WEFT_SUCCESS;
    if (refuses_packets && ++offers % 3 != 0)
        return WEFT_AGAIN;
    require(bytes <= offered && (bytes == offered || bytes >= WEFT_BTL_WHOLE),
            "a payload has %zu bytes of %llu", bytes, (unsigned long long)offered);
    if (what == TICKET) {
        weft_btl_ticket *ticket = &from->tickets[from->arrived[TICKET] % BULKS];
        weft_copy(ticket->words, payload, (int64_t)(ticket->bytes = bytes));
    } else {
        require_pattern(payload, (int64_t)bytes, 1, from->heard);
    }
    from->heard++;
    from->arrived[what]++;
    from->owed_echoes += what == PING;
    echo(from);
    return WEFT_SUCCESS;
}

static void on_ended(weft_peer *ended, void *unused)
{
    (void)unused, (void)weft_peer_check(ended);
    require(ended->state != WEFT_PEER_LOST || ended->link.peer == rank,
            "rank %d is reported lost: %s", ended->link.peer, weft_message());
}

void send_to(peer *to, kind what, int64_t bytes, int stride)
{
    while (!try_send(to, what, bytes, stride))
        poll_once();
}

void await(peer *from, kind what, int count)
{
    from->awaited[what] += (uint64_t)count;
    while (from->arrived[what] < from->awaited[what])
        poll_once();
}

static void await_all(kind what, int count)
{
    FOR_EACH_PEER (from, peers)
        await(from, what, count);
}

/* A btl may hold accepted packets until it is polled. */
static void flush(void)
{
    while (!weft_btls_are_flushed())
        poll_once();
}

static void meet(void)
{
    FOR_EACH_PEER (to, peers)
        send_to(to, MEETING, 0, 1);
    await_all(MEETING, 1);
}

static void carries_every_length(void)
{
    for (int64_t bytes = 0; bytes <= LONGEST_PACKET; bytes += bytes < 130 ? 1 : bytes / 5)
        for (int stride = 1; stride <= 2; stride++) {
            FOR_EACH_PEER (to, peers)
                send_to(to, PLAIN, bytes, stride);
            await_all(PLAIN, 1);
        }
}

static void exchange(int count, kind what)
{
    for (int i = 0; i < count; i++)
        FOR_EACH_PEER (to, peers)
            send_to(to, what, i % 97 == 0 ? 20000 + i : i * 37 % 300, 1);
    await_all(PLAIN, count);
}

static void keeps_order(void)
{
    exchange(2000, PLAIN);
}

/* The even ranks are away while the odd ones fill every queue. */
static void survives_a_flood(void)
{
    if (rank % 2 == 0)
        usleep(2 * NAP_US);
    for (int i = 0; i < 6000; i++)
        FOR_EACH_PEER (to, peers)
            send_to(to, PLAIN, i < 5000 ? 16 : 8000, 1);
    await_all(PLAIN, 6000);
}

static void offers_again(void)
{
    refuses_packets = true;
    exchange(300, PLAIN);
    refuses_packets = false;
}

static void sends_inside_deliver(void)
{
    exchange(500, PING);
}

static void describe_nothing(void *unused, weft_report *report)
{
    (void)unused, (void)report;
}

static bool has_arrived(void *subject)
{
    const peer *from = subject;
    return from->arrived[PLAIN] >= from->awaited[PLAIN];
}

static void sleep_until_packet(peer *from)
{
    from->awaited[PLAIN]++;
    weft_wait(&(const weft_condition){has_arrived, describe_nothing}, from);
}

/* The delays bracket the moment at which the waiter falls asleep. */
static void wakes_for_a_packet(void)
{
    static const useconds_t delays[] = {NAP_US, 0, 900, 1100, 2000, 2200, 5000};
    FOR_EACH_PEER (other, peers)
        for (size_t i = 0; i < sizeof delays / sizeof *delays; i++) {
            if (other->link->peer < rank)
                sleep_until_packet(other);
            usleep(delays[i]);
            send_to(other, PLAIN, i % 2 ? 8 : 5000, 1);
            if (other->link->peer >= rank)
                sleep_until_packet(other);
        }
}

static bool has_sent(void *to)
{
    return try_send(to, PLAIN, 8000, 1);
}

static void wakes_for_room(void)
{
    enum { PACKETS = 1000 };
    peer *other = peers[0];
    if (rank == 0 && other->link->peer != 0) {
        await(other, MEETING, 1);
        usleep(3 * NAP_US);
        await(other, PLAIN, PACKETS);
    } else if (rank == 1 && other->link->peer == 0) {
        send_to(other, MEETING, 0, 1);
        for (int i = 0; i < PACKETS; i++)
            weft_wait(&(const weft_condition){has_sent, describe_nothing}, other);
    }
}

/* The last rank sends and leaves while the others are away. They then send to it, as for credit. */
static void parts(void)
{
    enum { PACKETS = 4 };
    peer *last = &by_rank[size - 1];
    if (rank == size - 1) {
        FOR_EACH_PEER (to, peers)
            for (int i = 0; i < PACKETS; i++)
                send_to(to, PLAIN, 600, 1);
    } else if (last->sent > 0) {
        usleep(3 * NAP_US);
        for (int turn = 0; turn < 10; turn++) {
            try_send(last, PLAIN, 0, 1);
            poll_once();
            usleep(NAP_US / 10);
        }
        await(last, PLAIN, PACKETS);
    }
    flush();
    weft_runtime_set_active(false);
    weft_btls_close();
}

static const rule contract[] = {
    {"a packet arrives with its header and its payload, and send keeps neither",
     carries_every_length},
    {ORDER, keeps_order},
    {RELIABLE, survives_a_flood},
    {"a packet that deliver refuses is offered again", offers_again},
    {"deliver may send", sends_inside_deliver},
    {"after arm, a packet wakes the process", wakes_for_a_packet},
    {"after WEFT_AGAIN and arm, room wakes the process", wakes_for_room},
    {"fetch fills just its cursor, in any order, and done is called once", moves_bulk_data},
};

static void start(void)
{
    static weft_peer_listener listener = {.ended = on_ended};
    static weft_source counter = {.poll = count_round};
    hold_to("it opens, and connects ranks");
    require_success(weft_params_load(), "reading the parameters");
    require_success(weft_boot_start(), "joining the job");
    rank = weft_our_job->rank;
    size = weft_our_job->size;
    hold_to("it opens, and connects ranks");
    weft_runtime_set_active(true);
    require_success(weft_settings_check(), "checking the parameters");
    weft_source_add(&counter);
    require_success(weft_btls_open(deliver), "open");
    weft_peers_listen(&listener);
    require_success(weft_card_publish("contract", 1), "publishing the card");
    weft_idle_check = NULL; /* its timer would hide a lost wake-up */
    require_success(weft_type_create_resized(WEFT_TYPE(BYTE), 0, 2, &every_second_byte, false),
                    "making a datatype");
    require_success(weft_type_commit(every_second_byte), "making a datatype");
}

static void connect_peers(void)
{
    by_rank = (peer *)new_zeroes(size * (int64_t)sizeof *by_rank);
    peers = (peer **)new_zeroes((size + 1) * (int64_t)sizeof *peers);
    for (int other = 0; other < size; other++) {
        require_success(weft_card_fetch(other), "fetching a card");
        weft_peer *entry = weft_peer_find(other);
        by_rank[other].link = &entry->link;
        int result = weft_peer_connect(entry);
        require_success(other == rank ? WEFT_SUCCESS : result, "connect");
        if (result == WEFT_SUCCESS && strcmp(entry->btl_component->name, component) == 0) {
            btl = entry->btl;
            peers[peer_count++] = &by_rank[other];
        }
    }
    require(peer_count > 0, "it is chosen for no peer: is it in WEFT_MCA_btl, with no better one?");
}

int main(int argc, char **argv)
{
    static const char parting[] = "flushed packets outlive their sender, whose exit is no loss";
    if (argc != 2) {
        fprintf(stderr, "usage: %s COMPONENT\n", argv[0]);
        return 2;
    }
    framework = "btl";
    component = argv[1];
    start();
    connect_peers();
    check_rules(contract, sizeof contract / sizeof *contract, meet);
    hold_to(parting);
    parts();
    if (rank == 0)
        printf("ok %s\n", parting);
    weft_runtime_stop();
    return 0;
}
