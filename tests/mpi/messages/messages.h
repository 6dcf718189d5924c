/* What the tests of messages share: patterned buffers, and sizes around each protocol's limit. */
#ifndef TESTS_MESSAGES_H
#define TESTS_MESSAGES_H

#include <time.h>

#include "harness/expect.h"

#define WORLD MPI_COMM_WORLD

enum { LARGEST = 1 << 20, GUARD = 0xee };

static const int sizes[] = {0,   1,    8,    32,    33,    96,     97,     512,
                            513, 2049, 8193, 32769, 70000, 131072, 131073, LARGEST};

static inline unsigned char pattern_at(int64_t place, uint64_t seed)
{
    return (unsigned char)(((uint64_t)place + seed * 7919) * 0x9e3779b97f4a7c15 >> 56);
}

static inline void *fill(void *buffer, int64_t bytes, uint64_t seed)
{
    for (int64_t place = 0; place < bytes; place++)
        ((unsigned char *)buffer)[place] = pattern_at(place, seed);
    return buffer;
}

static inline bool holds(const void *buffer, int64_t bytes, uint64_t seed)
{
    for (int64_t place = 0; place < bytes; place++)
        if (((const unsigned char *)buffer)[place] != pattern_at(place, seed))
            return false;
    return true;
}

static inline bool is_untouched(const void *buffer, int64_t bytes)
{
    for (int64_t place = 0; place < bytes; place++)
        if (((const unsigned char *)buffer)[place] != GUARD)
            return false;
    return true;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count = -1;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline bool was_cancelled(const MPI_Status *status)
{
    int flag = -1;
    MPI_Test_cancelled(status, &flag);
    return flag;
}

static inline void expect_status(const MPI_Status *status, int source, int tag, int bytes)
{
    EXPECT_EQUAL(status->MPI_SOURCE, source);
    EXPECT_EQUAL(status->MPI_TAG, tag);
    EXPECT_EQUAL(count_of(status, MPI_BYTE), bytes);
    EXPECT(!was_cancelled(status));
}

static inline bool is_finished(MPI_Request request)
{
    int flag = -1;
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    return flag;
}

/* The value of a performance variable of the class MPI_T_PVAR_CLASS_LEVEL. */
static inline long long read_level(const char *name)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    long long value = -1;
    int index, count;
    EXPECT_EQUAL(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_LEVEL, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    MPI_T_pvar_read(session, handle, &value);
    MPI_T_pvar_session_free(&session);
    return value;
}

static inline void pause_for(long microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

#endif
