/* A batch of osc/p2p at its target, in a window and in a dynamic one. The input is the length of
   the reply, and then commands: OPCODE SLOT OP ELEMENT DATA FETCH OFFSET COUNT POSITION. The
   numbers after a command that defines a type are its description. */
#include "fuzz.h"
#include "osc/p2p/target.h"
#include "osc/window.h"

enum { WINDOW_BYTES = 1000 };

static weft_request *listener;
static size_t reply_bytes;

/* These stand in for the pml. Bulk data is zeros, which also go where it is sent from. */
static void move_data(weft_request *request)
{
    const weft_transfer *transfer = &request->transfer;
    weft_cursor data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    static const char zeros[BATCH_BYTES];
    int64_t bytes = weft_cursor_left(&data);
    weft_cursor_unpack(&data, zeros, bytes < BATCH_BYTES ? bytes : BATCH_BYTES);
    weft_request_complete(request);
}

void weft_pml_start_send(weft_request *request)
{
    weft_request_init(request, NULL);
    if (request->transfer.tag == TAG_BATCH + 1 + TAG_REPLY)
        reply_bytes = (size_t)request->transfer.count;
    move_data(request);
}

void weft_pml_start_receive(weft_request *request)
{
    weft_request_init(request, NULL);
    if (request->transfer.tag == TAG_BATCH)
        listener = request;
    else
        move_data(request);
}

void weft_pml_cancel(weft_request *request)
{
    weft_request_complete(request);
}

static size_t add_command(char *place, size_t capacity, char **input, int64_t base)
{
    int64_t numbers[9];
    for (int each = 0; each < 9; each++)
        numbers[each] = next_number(input);
    command cmd = {numbers[0],
                   numbers[1],
                   numbers[2],
                   numbers[3],
                   numbers[4],
                   numbers[5],
                   (int64_t)((uint64_t)numbers[6] + (uint64_t)base),
                   numbers[7],
                   numbers[8]};
    size_t bytes =
        command_bytes(cmd.data_bytes) < capacity ? command_bytes(cmd.data_bytes) : capacity;
    memset(place, 1, bytes);
    memcpy(place, &cmd, sizeof cmd < bytes ? sizeof cmd : bytes);
    for (size_t at = sizeof cmd; cmd.opcode == CMD_DEFINE && at + 8 <= bytes; at += 8)
        memcpy(place + at, &(int64_t){next_number(input)}, 8);
    return bytes;
}

/* Tells whether the reply has no failure in it. */
static bool serve(const weft_osc *osc, char *input, int64_t base)
{
    server *target;
    REQUIRE(server_start(osc, &target) == WEFT_SUCCESS);
    char *batch = listener->transfer.buffer;
    batch_header header = {TAG_BATCH + 1, .reply_bytes = (uint16_t)next_number(&input)};
    size_t bytes = sizeof header;
    memcpy(batch, &header, bytes);
    while (bytes < BATCH_BYTES && has_number(input))
        bytes += add_command(batch + bytes, BATCH_BYTES - bytes, &input, base);
    listener->status = (weft_status){.bytes = (int64_t)bytes};
    reply_bytes = SIZE_MAX;
    weft_request_complete(listener);
    while (weft_progress()) {
    }
    REQUIRE(reply_bytes != SIZE_MAX);
    server_stop(target);
    return reply_bytes <= header.reply_bytes;
}

static bool accepts(char *input, size_t bytes)
{
    (void)bytes;
    char *memory = calloc(1, WINDOW_BYTES);
    weft_comm comm = {.size = 1};
    weft_win_part part = {.base = (uintptr_t)memory, .bytes = WINDOW_BYTES};
    weft_win win = {.parts = &part, .comm = &comm, .flavor = WEFT_WIN_FLAVOR_CREATE};
    weft_osc osc = {
        .parts = &part, .comm = &comm, .flavor = win.flavor, .win = &win, .own_part = &part};
    bool accepted = serve(&osc, input, 0);

    part = (weft_win_part){0};
    osc.flavor = win.flavor = WEFT_WIN_FLAVOR_DYNAMIC;
    win.attached.regions = calloc(1, sizeof(weft_regions) + sizeof(struct weft_region));
    weft_regions_add(win.attached.regions, memory, WINDOW_BYTES);
    accepted &= serve(&osc, input, (int64_t)(uintptr_t)memory);
    free(win.attached.regions);
    free(memory);
    return accepted;
}
