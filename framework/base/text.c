/* Each thread's error message, and the labels that go into it. */
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LABELS = 5, LABEL_BYTES = 320 };

static _Thread_local char message[WEFT_MESSAGE_BYTES];

void weft_set_message(const char *format, ...)
{
    char text[WEFT_MESSAGE_BYTES];
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    errno = cause;
}

const char *weft_message(void)
{
    return message;
}

const char *weft_label(const char *format, ...)
{
    static _Thread_local char labels[LABELS][LABEL_BYTES];
    static _Thread_local unsigned turn;
    char *label = labels[turn++ % LABELS];
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label, LABEL_BYTES, format, arguments);
    va_end(arguments);
    errno = cause;
    return label;
}
