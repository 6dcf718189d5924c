/* For calls whose errors return: what they should give, with the message where they do not. */
#ifndef TESTS_OUTCOME_H
#define TESTS_OUTCOME_H

#include "harness/expect.h"

#define OK(call) EXPECT_EQUAL(explained(call), MPI_SUCCESS)
#define EXPECT_FAILURE(call, class, words) EXPECT(failed_with(call, class, words))

static inline int explained(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    if (code != MPI_SUCCESS && MPI_Error_string(code, text, &(int){0}) == MPI_SUCCESS)
        fprintf(stderr, "%s\n", text);
    return code;
}

static inline bool failed_with(int code, int class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    if (class_of(code) == class && strstr(text, words))
        return true;
    fprintf(stderr, "found class %d: %s\n", class_of(code), text);
    return false;
}

#endif
