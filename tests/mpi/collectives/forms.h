/* Calls a collective in any of its forms. */
#ifndef TESTS_FORMS_H
#define TESTS_FORMS_H

#include "harness/expect.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

/* `request` points to MPI_REQUEST_NULL. A persistent request has still to be started. */
#define IN_FORM(form, request, blocking, nonblocking, persistent, ...)                             \
    EXPECT_EQUAL((form) == BLOCKING      ? blocking(__VA_ARGS__)                                   \
                 : (form) == NONBLOCKING ? nonblocking(__VA_ARGS__, request)                       \
                                         : persistent(__VA_ARGS__, MPI_INFO_NULL, request),        \
                 MPI_SUCCESS)

#endif
