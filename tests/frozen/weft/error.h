/* Results: a function returns WEFT_SUCCESS, an error class, or one of the two answers below. */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#include <weft/constants.h>

enum {
    WEFT_AGAIN = -1,    /* not now; nothing was changed */
    WEFT_DECLINED = -2, /* this component cannot serve here, and the next one is asked */
};

#define WEFT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WEFT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WEFT_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Returns from the calling function unless `call` succeeds. */
#define WEFT_TRY(call)                                                                             \
    do {                                                                                           \
        int weft_result_ = (call);                                                                 \
        if (WEFT_UNLIKELY(weft_result_ != WEFT_SUCCESS))                                           \
            return weft_result_;                                                                   \
    } while (0)

/* Sets this thread's message: the cause, in lower case and with no full stop. The format may hold
   %m, and an argument may be the message that it replaces. */
void weft_set_message(const char *format, ...) WEFT_PRINTF(1, 2) __attribute__((cold));

/* This thread's latest message. */
const char *weft_message(void);

/* As in `return weft_error(WEFT_ERR_RANK, "dest is %d", dest)`. */
#define weft_error(class, ...) (weft_set_message(__VA_ARGS__), (class))
#define weft_decline(...) weft_error(WEFT_DECLINED, __VA_ARGS__)
#define weft_out_of_memory() weft_error(WEFT_ERR_NO_MEM, "out of memory in %s", __func__)

#endif
