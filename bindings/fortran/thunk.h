/* What the generated thunks use to turn Fortran's arguments into C's, and results back. */
#ifndef WEFT_FORTRAN_THUNK_H
#define WEFT_FORTRAN_THUNK_H

#include "fortran.h"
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

/* The handle of an integer for which is_pooled holds; 0, which is never valid, if there is none. */
abi_handle find_handle(weft_kind kind, int index);

/* Without `indexes` they are all 0, for results. */
void *handles_of(thunk_space *space, weft_kind kind, const int *indexes, int64_t count);
void give_handles(weft_kind kind, int *indexes, const void *handles, int64_t count);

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
    return is_pooled(index) ? find_handle(kind, index) : direct_handle(kind, index);
}

/* Leaves the program's value alone where the C binding gave none. */
static inline void give_handle(weft_kind kind, int *index, abi_handle handle)
{
    if (handle || !abi_null(kind))
        *index = abi_to_int(kind, handle);
}

/* The lock must be held. NULL unless it is live. */
static inline void *object_of(weft_kind kind, int index)
{
    return abi_object(kind, is_pooled(index) ? (abi_handle)weft_pooled_object_at(kind, index)
                                             : direct_handle(kind, index));
}

/* The reverse. It gives the null handle for NULL. */
static inline int index_of(weft_kind kind, const void *object)
{
    return abi_to_int(kind, abi_handle_of(kind, object));
}

#endif
