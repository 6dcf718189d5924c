/* The frame of every generated wrapper. */
#ifndef WEFT_BINDINGS_WRAPPER_H
#define WEFT_BINDINGS_WRAPPER_H

#include "arrays.h"
#include "callbacks.h"
#include "checks.h"
#include "progress/call.h"

#define NOTE_CALL(name)                                                                            \
    (weft_current_call.function = (name), weft_current_call.caller = __builtin_return_address(0))

#define CHECK(check)                                                                               \
    if (WEFT_UNLIKELY((error = (check)) != WEFT_SUCCESS))                                          \
    goto done

#define CHECK_FOR_ALL(fail, object, check) CHECK((error = (check)) ? fail(object, error) : error)

/* A hot function first tries a body that makes one call only, to the core. With a second thread,
   an observer or a doubtful argument, it goes to the careful body, which is like any other. */
#define QUICK_CHECK(check)                                                                         \
    if (WEFT_UNLIKELY((check) != WEFT_SUCCESS))                                                    \
    goto retry
#define CAREFUL static __attribute__((noinline, flatten))

/* The checks are inlined only where nanoseconds count, which halves the others' size and the time
   to compile them. */
#define FREQUENT __attribute__((flatten))
#define RARE COLD

/* Zeroes it, in fewer bytes of code than an initialiser takes. */
void start_seeing(weft_seen_call *seen) INTERNAL COLD;

/* Raises the error on the handler for `culprit`, which may be NULL, and leaves the lock. */
int fail_call(int error, const char *function, weft_object *culprit, weft_kind kind) INTERNAL COLD;

static inline int end_call(int error, const char *function, weft_object *culprit, weft_kind kind)
{
    if (WEFT_UNLIKELY(error))
        return fail_call(error, function, culprit, kind);
    weft_leave();
    return MPI_SUCCESS;
}

/* The tool interface has its own codes, and no handlers. */
static inline int end_tool_call(int error)
{
    weft_t_leave();
    if (error == WEFT_ERR_NO_MEM)
        return MPI_T_ERR_MEMORY;
    return error && error < WEFT_T_ERR_CANNOT_INIT ? MPI_T_ERR_INVALID : FROM_CORE(error, error);
}

/* Gives the program the core's reference to an object, or the null handle for NULL. */
static inline abi_handle hand_out(weft_kind kind, void *object)
{
    if (WEFT_LIKELY(object))
        weft_object_publish(object);
    return abi_handle_of(kind, object);
}

/* Ends one of the program's handles, and gives the null handle. */
static inline abi_handle take_back(weft_kind kind, void *object)
{
    weft_object_retract(object);
    weft_release(object);
    return abi_null(kind);
}

static inline int count_or_undefined(int64_t count)
{
    return count > INT_MAX ? MPI_UNDEFINED : FROM_CORE(defined, (int)count);
}

static inline int narrow(const char *name, int64_t value, int *result)
{
    if (value > INT_MAX)
        return weft_error(WEFT_ERR_VALUE_TOO_LARGE,
                          "%s would be %" PRId64 ", which needs the function's _c form", name,
                          value);
    *result = (int)value;
    return WEFT_SUCCESS;
}

/* The room that a string of so many characters takes. */
static inline int room_for(int length)
{
    return length < INT_MAX ? length + 1 : length;
}

#endif
