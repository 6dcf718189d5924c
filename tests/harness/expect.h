/* What every MPI test program shares. */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size; /* in MPI_COMM_WORLD */

static inline _Noreturn void fail_test(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: rank %d of %d: expected %s\n", file, line, rank, size, what);
    _Exit(1);
}

static inline void expect_equal(long long found, long long wanted, const char *file, int line,
                                const char *what)
{
    if (found != wanted) {
        fprintf(stderr, "found %lld, wanted %lld\n", found, wanted);
        fail_test(file, line, what);
    }
}

static inline int class_of(int code)
{
    int class = MPI_ERR_UNKNOWN;
    MPI_Error_class(code, &class);
    return class;
}

#define EXPECT(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, #condition))
#define EXPECT_EQUAL(found, wanted)                                                                \
    expect_equal((long long)(found), (long long)(wanted), __FILE__, __LINE__, #found " == " #wanted)
/* The call's error handler must be MPI_ERRORS_RETURN. */
#define EXPECT_ERROR(call, class) EXPECT_EQUAL(class_of(call), class)
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline void start_test(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(provided >= thread_level);
}

/* Whether the job runs under --check, which would end it at a mistake that is made on purpose. */
static inline bool is_checked(void)
{
    return getenv("WEFT_MPIEXEC_MCA_check") != NULL;
}

/* Zeroed memory. */
static inline void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    EXPECT(memory != NULL);
    return memory;
}

/* The same numbers from the same seed, everywhere. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % limit;
}

#endif
