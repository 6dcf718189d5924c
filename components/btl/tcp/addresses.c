/* Which addresses of this host serve, and in which order to try those of another. */
#include "addresses.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/error.h>

enum { WORD_BYTES = 64 };

static int bits_of(const tcp_address *address)
{
    return address->version == 4 ? 32 : 128;
}

static bool share_bits(const tcp_address *one, const tcp_address *other, int bits)
{
    return one->version == other->version && memcmp(one->bytes, other->bytes, bits / 8) == 0 &&
           (bits % 8 == 0 ||
            (one->bytes[bits / 8] ^ other->bytes[bits / 8]) >> (8 - bits % 8) == 0);
}

bool tcp_is_loopback(const tcp_address *address)
{
    return address->version == 4 && address->bytes[0] == IN_LOOPBACKNET;
}

socklen_t tcp_to_socket_address(const tcp_address *address, struct sockaddr_storage *result)
{
    if (address->version == 4) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(address->port)};
        memcpy(&four.sin_addr, address->bytes, sizeof four.sin_addr);
        memcpy(result, &four, sizeof four);
        return sizeof four;
    }
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    memcpy(&six.sin6_addr, address->bytes, sizeof six.sin6_addr);
    memcpy(result, &six, sizeof six);
    return sizeof six;
}

tcp_address tcp_from_socket_address(const struct sockaddr *address)
{
    tcp_address result = {.version = address->sa_family == AF_INET ? 4 : 6};
    if (result.version == 4) {
        struct sockaddr_in four;
        memcpy(&four, address, sizeof four);
        memcpy(result.bytes, &four.sin_addr, sizeof four.sin_addr);
        result.port = ntohs(four.sin_port);
    } else {
        struct sockaddr_in6 six;
        memcpy(&six, address, sizeof six);
        memcpy(result.bytes, &six.sin6_addr, sizeof six.sin6_addr);
        result.port = ntohs(six.sin6_port);
    }
    return result;
}

const char *tcp_address_text(const tcp_address *address, char text[ADDRESS_TEXT_BYTES])
{
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address->version == 4 ? AF_INET : AF_INET6, address->bytes, host, sizeof host);
    snprintf(text, ADDRESS_TEXT_BYTES, address->version == 4 ? "%s:%u" : "[%s]:%u", host,
             address->port);
    return text;
}

/* A word that is too long is cut, and then is neither a name nor a range. */
static bool next_word(const char **list, char word[WORD_BYTES])
{
    static const char separators[] = ", \t\r\n\"'";
    *list += strspn(*list, separators);
    size_t length = strcspn(*list, separators);
    snprintf(word, WORD_BYTES, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

/* ADDRESS or ADDRESS/BITS. */
static bool parse_range(const char *word, tcp_address *range)
{
    char host[WORD_BYTES], *end;
    size_t length = strcspn(word, "/");
    snprintf(host, sizeof host, "%.*s", (int)length, word);
    *range = (tcp_address){.version = strchr(host, ':') ? 6 : 4};
    if (inet_pton(range->version == 4 ? AF_INET : AF_INET6, host, range->bytes) != 1)
        return false;
    range->prefix = (uint8_t)bits_of(range);
    if (!word[length])
        return true;
    unsigned long bits = strtoul(word + length + 1, &end, 10);
    range->prefix = (uint8_t)bits;
    return isdigit((unsigned char)word[length + 1]) && !*end && bits <= (unsigned)bits_of(range);
}

static int check_filter(const char *name, const char *list)
{
    char word[WORD_BYTES];
    while (next_word(&list, word)) {
        bool is_name = strlen(word) < IFNAMSIZ && !strchr(word, '/') &&
                       word[strspn(word, "0123456789.")] != '\0';
        if (!is_name && !parse_range(word, &(tcp_address){0}))
            return weft_error(WEFT_ERR_ARG,
                              "btl_tcp_%s has \"%s\", which is neither an interface such as eth0 "
                              "nor a range such as 10.1.0.0/16",
                              name, word);
    }
    return WEFT_SUCCESS;
}

int tcp_check_filters(const char *include, const char *exclude)
{
    WEFT_TRY(check_filter("if_include", include));
    return check_filter("if_exclude", exclude);
}

static bool is_listed(const char *list, const char *interface, const tcp_address *address)
{
    char word[WORD_BYTES];
    for (tcp_address range; next_word(&list, word);)
        if (parse_range(word, &range) ? share_bits(&range, address, range.prefix)
                                      : strcmp(word, interface) == 0)
            return true;
    return false;
}

static bool read_interface(const struct ifaddrs *interface, tcp_address *address)
{
    int family = interface->ifa_addr ? interface->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !interface->ifa_netmask ||
        (interface->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
        return false;
    *address = tcp_from_socket_address(interface->ifa_addr);
    tcp_address mask = tcp_from_socket_address(interface->ifa_netmask);
    for (size_t i = 0; i < sizeof mask.bytes; i++)
        address->prefix += __builtin_popcount(mask.bytes[i]);
    /* A link-local IPv6 address means nothing without the connecting side's interface name. */
    static const tcp_address link_local = {.bytes = {0xfe, 0x80}, .version = 6};
    return !share_bits(address, &link_local, 10);
}

int tcp_add_interfaces(const char *include, const char *exclude, address_list *list)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot list the network interfaces: %m");
    bool takes_all = !next_word(&(const char *){include}, (char[WORD_BYTES]){0});
    tcp_address address;
    for (struct ifaddrs *each = all; each && list->count < MAX_ADDRESSES; each = each->ifa_next)
        if (read_interface(each, &address) &&
            (takes_all || is_listed(include, each->ifa_name, &address)) &&
            !is_listed(exclude, each->ifa_name, &address))
            list->items[list->count++] = address;
    freeifaddrs(all);
    return WEFT_SUCCESS;
}

typedef enum route { NONE, ROUTED, SAME_NETWORK, LOOPBACK } route;

static route route_to(const tcp_address *theirs, const address_list *ours, bool same_host)
{
    if (tcp_is_loopback(theirs))
        return same_host ? LOOPBACK : NONE;
    route best = ROUTED;
    for (const tcp_address *our = ours->items; our < ours->items + ours->count; our++) {
        /* Container bridges have the same address on every host. */
        if (!same_host && share_bits(our, theirs, bits_of(our)))
            return NONE;
        if (share_bits(our, theirs, our->prefix))
            best = SAME_NETWORK;
    }
    return best;
}

address_list tcp_rank_addresses(const address_list *ours, const address_list *theirs,
                                bool same_host)
{
    address_list ranked = {0};
    for (route wanted = LOOPBACK; wanted > NONE; wanted--)
        for (uint32_t i = 0; i < theirs->count; i++)
            if (route_to(&theirs->items[i], ours, same_host) == wanted)
                ranked.items[ranked.count++] = theirs->items[i];
    return ranked;
}
