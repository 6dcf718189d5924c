/* What the generated thunks use to turn Fortran's arguments into C's, and results back. */
#ifndef WEFT_FORTRAN_THUNK_H
#define WEFT_FORTRAN_THUNK_H

#include "wrapper.h"

#define WEAK __attribute__((weak))
#define OUT_OF_LINE __attribute__((noinline))
#define ALIAS(name, target) extern __typeof__(target) name __attribute__((weak, alias(#target)))

#define NOTE_CALLER() (weft_current_call.outer_caller = __builtin_return_address(0))

/* `ierror` is optional in mpi_f08. */
static inline void end_thunk(int *ierror, int error)
{
    weft_current_call.outer_caller = NULL;
    if (ierror)
        *ierror = error;
}

/* The common blocks of the sentinels. */
extern struct fortran_sentinels {
    int bottom, in_place, buffer_automatic, unweighted, weights_empty, errcodes_ignore;
} weft_sentinels_;
extern MPI_Status weft_no_status_[2], weft_no_f08_status_[2];
extern char weft_no_arguments_[2];

#define IS_WITHIN(pointer, object) ((uintptr_t)(pointer) - (uintptr_t) & (object) < sizeof(object))

static inline void *buffer_of(void *buffer)
{
    if (WEFT_LIKELY(!IS_WITHIN(buffer, weft_sentinels_)))
        return buffer;
    if (buffer == &weft_sentinels_.buffer_automatic)
        return MPI_BUFFER_AUTOMATIC;
    return buffer == &weft_sentinels_.in_place ? MPI_IN_PLACE : MPI_BOTTOM;
}

static inline void give_buffer(void **to, void *buffer)
{
    *to = buffer == MPI_BUFFER_AUTOMATIC ? &weft_sentinels_.buffer_automatic : buffer;
}

static inline int *weights_of(int *weights)
{
    if (weights == &weft_sentinels_.unweighted)
        return MPI_UNWEIGHTED;
    return weights == &weft_sentinels_.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

static inline int *codes_of(int *codes)
{
    return codes == &weft_sentinels_.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

static inline MPI_Status *status_of(MPI_Status *status)
{
    bool is_ignored = IS_WITHIN(status, weft_no_status_) || IS_WITHIN(status, weft_no_f08_status_);
    return is_ignored ? MPI_STATUS_IGNORE : status;
}

/* Memory for converted arguments. Once it has run out, conversions give NULL. */
typedef struct thunk_space {
    bool is_exhausted;
    scratch_space scratch;
} thunk_space;

#define START_SPACE(name)                                                                          \
    thunk_space name;                                                                              \
    (name).is_exhausted = false;                                                                   \
    (name).scratch.used = 0;                                                                       \
    (name).scratch.blocks = NULL

#pragma GCC visibility push(hidden)

/* Raises an error that was found before the C binding was called. */
int fail_thunk(int error, const char *function, weft_kind kind, int culprit) COLD;

/* The handle of an integer that is not predefined; 0, which is never valid, if there is none. */
abi_handle find_handle(weft_kind kind, int index);

/* Without `indexes` they are all 0, for results. */
void *handles_of(thunk_space *space, weft_kind kind, const int *indexes, int64_t count);
void give_handles(int *indexes, const void *handles, int64_t count);

/* With a bad communicator these give 0 and false, and the C binding complains. */
int count_of_peers(int comm);
int count_of_sources(int comm);
int count_of_destinations(int comm);
bool is_rank(int rank, int comm);

/* Leaves MPI_UNDEFINED alone. */
void count_from_one(int *indexes, int count);

/* A string has no blanks at its end, and a word none at its start either. */
char *string_of(thunk_space *space, const char *text, size_t length);
char *word_of(thunk_space *space, const char *text, size_t length);
char **strings_of(thunk_space *space, const char *texts, size_t length, int count);

/* A list ends at a blank string. Its strings are `stride` apart. */
char **arguments_of(thunk_space *space, const char *texts, size_t length, int stride);
char ***argument_lists_of(thunk_space *space, const char *texts, size_t length, int count);

char *text_buffer(thunk_space *space, int bytes);
void give_text(char *text, size_t length, const char *string);

#pragma GCC visibility pop

static inline abi_handle handle_of(weft_kind kind, int index)
{
    return (unsigned)index < WEFT_FIRST_INDEX ? (abi_handle)index : find_handle(kind, index);
}

/* Leaves the program's value alone where the C binding gave none. */
static inline void give_handle(int *index, abi_handle handle)
{
    if (handle)
        *index = handle < WEFT_FIRST_INDEX ? (int)handle : ((weft_object *)handle)->index;
}

/* The lock must be held. NULL unless it is live. */
static inline void *object_of(weft_kind kind, int index)
{
    weft_object *object = weft_object_at(kind, index);
    return object && object->live == kind ? object : NULL;
}

#endif
