/* Reads the kernel's small files, in /proc and /sys. */
#ifndef WEFT_UTIL_READ_FILE_H
#define WEFT_UTIL_READ_FILE_H

#include <stddef.h>
#include <weft/descriptor.h>

/* Stores the start of the file with a null after it, and returns its length. A file that cannot be
   read counts as empty. */
static inline size_t weft_read_file(const char *path, char *text, size_t capacity)
{
    int file = weft_descriptor(open(path, O_RDONLY | O_CLOEXEC));
    ssize_t got = file < 0 ? 0 : read(file, text, capacity - 1);
    size_t length = got > 0 ? (size_t)got : 0;
    text[length] = '\0';
    if (file >= 0)
        close(file);
    return length;
}

#endif
