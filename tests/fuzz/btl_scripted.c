/* A btl for the target `packets`. It drops what it is given, and puts the layer above on its card,
   so that the target can deliver packets itself. */
#include <weft/btl.h>

static int open_scripted(const weft_btl_user *user)
{
    return weft_card_add("scripted", user, sizeof *user);
}

static int connect_link(weft_btl_link *link)
{
    link->eager_limit = 1024;
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    (void)link, (void)header;
    char packet[WEFT_BTL_WHOLE];
    int64_t left = weft_cursor_left(payload);
    weft_cursor_pack(payload, packet, left < WEFT_BTL_WHOLE ? left : WEFT_BTL_WHOLE);
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(btl, scripted, .summary = "Packets from a fuzzer",
               .ops = &(const weft_btl_ops){
                   .open = open_scripted, .connect = connect_link, .send = send_packet});
