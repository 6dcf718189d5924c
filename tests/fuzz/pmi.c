/* The lines of a launcher's answers, as boot/pmi1 starts, maps the nodes and gets a value. */
#include <sys/socket.h>
#include <unistd.h>
#include <weft/boot.h>

#include "fuzz.h"

enum { RANKS = 6, MOST_LINES = 32 };

/* Each line is a packet, so that it arrives as the answer to one question. */
static void queue_answers(int socket, const char *input, size_t bytes)
{
    for (int line = 0; line < MOST_LINES && bytes > 0; line++) {
        const char *end = memchr(input, '\n', bytes);
        size_t length = end ? (size_t)(end - input) + 1 : bytes;
        REQUIRE(send(socket, input, length, MSG_DONTWAIT) == (ssize_t)length);
        input += length;
        bytes -= length;
    }
    shutdown(socket, SHUT_WR);
}

static bool converse(const weft_boot_ops *ops)
{
    weft_boot_place place = {0};
    int32_t nodes[RANKS];
    if (!succeeded(ops->open(&place)))
        return false;
    REQUIRE(place.size == RANKS && strlen(place.job_name) <= 256);
    REQUIRE(!place.parent || strlen(place.parent) < WEFT_BOOT_NAME_BYTES);
    memset(nodes, -1, sizeof nodes);
    if (!succeeded(ops->map_nodes(nodes)))
        return false;
    for (int rank = 0; rank < RANKS; rank++)
        REQUIRE(nodes[rank] >= 0 && nodes[rank] < RANKS);
    void *value;
    size_t bytes;
    if (!succeeded(ops->get(1, "card", &value, &bytes)))
        return false;
    free(value);
    return true;
}

static bool accepts(char *input, size_t bytes)
{
    enum { LAUNCHER = 100 };
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    REQUIRE(dup2(ends[1], LAUNCHER) == LAUNCHER);
    if (!getenv("PMI_FD")) {
        putenv("PMI_FD=100");
        putenv("PMI_RANK=0");
        putenv("PMI_SIZE=6");
    }
    queue_answers(ends[0], input, bytes);
    bool accepted = converse(weft_this_component.ops);
    close(ends[0]);
    close(ends[1]);
    return accepted;
}
