/* Another job's card, and its TCP addresses. The input is the card's entries for pml/match and
   btl/tcp; the rest of it is ours, unless the input starts with "!". */
#include <errno.h>
#include <sys/socket.h>
#include <weft/peer.h>

#include "stranger.h"

/* Stands in for the C library's, so that no address on a card is ever called. */
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t bytes)
{
    (void)socket, (void)address;
    REQUIRE(bytes <= sizeof(struct sockaddr_storage));
    errno = ENETUNREACH;
    return -1;
}

static bool adopt(weft_proc proc, const char *input, size_t bytes)
{
    const void *ours;
    size_t our_bytes;
    REQUIRE(weft_card_export(weft_our_job->rank, &ours, &our_bytes) == WEFT_SUCCESS);
    if (*input == '!')
        return succeeded(weft_card_adopt(proc, input + 1, bytes - 1));
    char *card = memcpy(malloc(bytes + our_bytes), input, bytes);
    memcpy(card + bytes, ours, our_bytes); /* of two entries with one name, the first counts */
    bool adopted = succeeded(weft_card_adopt(proc, card, bytes + our_bytes));
    free(card);
    return adopted;
}

static bool accepts(char *input, size_t bytes)
{
    start_once("self,tcp");
    weft_proc proc = new_stranger();
    if (!adopt(proc, input, bytes))
        return false;
    const void *card;
    size_t card_bytes, address_bytes;
    REQUIRE(weft_card_export(proc, &card, &card_bytes) == WEFT_SUCCESS);
    const char *address = weft_card_address(proc, "match", &address_bytes);
    REQUIRE(!address || ((uintptr_t)address % 8 == 0 &&
                         address + address_bytes <= (const char *)card + card_bytes));
    return succeeded(weft_peer_connect(weft_peer_find(proc)));
}
