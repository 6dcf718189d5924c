/* Names of Unix sockets outside the file system, which vanish with their process. */
#ifndef WEFT_UTIL_ABSTRACT_H
#define WEFT_UTIL_ABSTRACT_H

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef struct weft_abstract_address {
    union {
        struct sockaddr generic;
        struct sockaddr_un local;
    };
    socklen_t length;
} weft_abstract_address;

static inline weft_abstract_address weft_abstract_address_of(const char *purpose, uint64_t key,
                                                             int64_t number)
{
    weft_abstract_address address = {.local.sun_family = AF_UNIX};
    int length = snprintf(address.local.sun_path + 1, sizeof address.local.sun_path - 1,
                          "weft-%s-%016" PRIx64 "-%" PRId64, purpose, key, number);
    address.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return address;
}

#endif
