/* Which addresses of this host serve, and in which order to try those of another. */
#ifndef TCP_ADDRESSES_H
#define TCP_ADDRESSES_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum { MAX_ADDRESSES = 16, ADDRESS_TEXT_BYTES = INET6_ADDRSTRLEN + 16 };

typedef struct tcp_address {
    uint8_t bytes[16];
    uint16_t port;
    uint8_t version; /* 4 or 6 */
    uint8_t prefix;  /* the bits that name its network */
} tcp_address;

typedef struct address_list {
    uint32_t count;
    tcp_address items[MAX_ADDRESSES];
} address_list;

/* Checks the two lists of interface names and CIDR ranges. */
int tcp_check_filters(const char *include, const char *exclude);

/* Adds the addresses of the live interfaces that pass the filters, loopback aside. */
int tcp_add_interfaces(const char *include, const char *exclude, address_list *list);

/* Those of `theirs` that may lead to their host, the likeliest first. */
address_list tcp_rank_addresses(const address_list *ours, const address_list *theirs,
                                bool same_host);

bool tcp_is_loopback(const tcp_address *address);
socklen_t tcp_to_socket_address(const tcp_address *address, struct sockaddr_storage *result);
tcp_address tcp_from_socket_address(const struct sockaddr *address);
const char *tcp_address_text(const tcp_address *address, char text[ADDRESS_TEXT_BYTES]);

#endif
