/* The name of a port. */
#include <netdb.h>

#include "mpi/dpm/port.h"
#include "stranger.h"

static const char *given;
static bool was_looked_up;

/* Stands in for the C library's, and knows no host, so that no name is ever called. */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *wanted,
                struct addrinfo **found)
{
    (void)wanted, (void)found;
    REQUIRE(strstr(given, host) && strstr(given, service));
    long number = strtol(service, NULL, 10);
    REQUIRE(*host && number > 0 && number <= UINT16_MAX);
    was_looked_up = true;
    return EAI_NONAME;
}

static bool accepts(char *input, size_t bytes)
{
    (void)bytes;
    start_once("self");
    if (strstr(input, weft_our_job->host))
        return false;
    given = input;
    was_looked_up = false;
    REQUIRE(weft_port_close(input) == WEFT_ERR_PORT);
    REQUIRE(weft_port_connect(input, 0, &(int){0}) == WEFT_ERR_PORT);
    return was_looked_up;
}
