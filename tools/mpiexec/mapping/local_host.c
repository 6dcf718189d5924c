/* Recognises the names and addresses of this host. */
#include "hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool host_is_loopback(const char *name)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, name, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, "localhost.localdomain") == 0;
}

static bool is_our_address(int family, const void *address)
{
    static struct ifaddrs *interfaces;
    if (!interfaces && getifaddrs(&interfaces) != 0)
        die(STATUS_FAILED, "cannot list this host's addresses: %m");
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        const struct sockaddr_in *v4 = (const void *)each->ifa_addr;
        const struct sockaddr_in6 *v6 = (const void *)each->ifa_addr;
        if (each->ifa_addr && each->ifa_addr->sa_family == family &&
            (family == AF_INET ? memcmp(&v4->sin_addr, address, sizeof v4->sin_addr)
                               : memcmp(&v6->sin6_addr, address, sizeof v6->sin6_addr)) == 0)
            return true;
    }
    return false;
}

/* Either name may lack the domain. */
static bool is_same_name(const char *one, const char *other)
{
    size_t length = strcspn(one, ".");
    if (length != strcspn(other, ".") || strncasecmp(one, other, length) != 0)
        return false;
    return !one[length] || !other[length] || strcasecmp(one, other) == 0;
}

bool host_is_ours(const char *name)
{
    struct in6_addr address;
    if (host_is_loopback(name))
        return true;
    int family = strchr(name, ':') ? AF_INET6 : AF_INET;
    if (inet_pton(family, name, &address) == 1)
        return is_our_address(family, &address);
    const char *slurm_name = getenv("SLURMD_NODENAME"); /* which need not be the host's name */
    return is_same_name(name, our_host()) || (slurm_name && strcmp(name, slurm_name) == 0);
}
