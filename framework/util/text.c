/* Each thread's error message, and the labels that go into it. */
#include "util/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LABELS = 5, LABEL_BYTES = 320 };

/* They are on the heap, as all the library's thread-local data has to fit in the few hundred bytes
   of static TLS that the dynamic linker reserves for dlopen. */
typedef struct texts {
    char message[WEFT_MESSAGE_BYTES];
    char labels[LABELS][LABEL_BYTES];
    unsigned next_label;
    char cause[WEFT_CAUSE_BYTES];
} texts;

static pthread_key_t key;

static void make_key(void)
{
    pthread_key_create(&key, free);
}

static texts *our_texts(void)
{
    static texts without_memory;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    texts *ours = pthread_getspecific(key);
    if (ours)
        return ours;
    int cause = errno;
    ours = calloc(1, sizeof *ours);
    if (!ours || pthread_setspecific(key, ours) != 0) {
        free(ours);
        ours = &without_memory;
    }
    errno = cause;
    return ours;
}

char *weft_latest_cause(void)
{
    return our_texts()->cause;
}

void weft_set_message(const char *format, ...)
{
    char text[WEFT_MESSAGE_BYTES];
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(our_texts()->message, text, strlen(text) + 1);
    errno = cause;
}

const char *weft_message(void)
{
    return our_texts()->message;
}

const char *weft_label(const char *format, ...)
{
    texts *ours = our_texts();
    char *label = ours->labels[ours->next_label++ % LABELS];
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label, LABEL_BYTES, format, arguments);
    va_end(arguments);
    errno = cause;
    return label;
}
