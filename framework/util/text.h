/* Short-lived text for messages. */
#ifndef WEFT_UTIL_TEXT_H
#define WEFT_UTIL_TEXT_H

#include <weft/error.h>

enum { WEFT_MESSAGE_BYTES = 2048, WEFT_CAUSE_BYTES = 512 };

/* Formats a short text. It stays valid until this thread has made four more. */
const char *weft_label(const char *format, ...) WEFT_PRINTF(1, 2);

/* A buffer of WEFT_CAUSE_BYTES in which this thread can keep a text past later messages. */
char *weft_latest_cause(void);

#endif
