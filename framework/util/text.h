/* Short-lived text for messages. */
#ifndef WEFT_UTIL_TEXT_H
#define WEFT_UTIL_TEXT_H

#include <weft/error.h>

enum { WEFT_MESSAGE_BYTES = 2048 };

/* Formats a few words, which last until this thread has asked for four more. */
const char *weft_label(const char *format, ...) WEFT_PRINTF(1, 2);

/* This thread's WEFT_MAX_ERROR_STRING bytes for the cause of its latest error. */
char *weft_latest_cause(void);

#endif
