/* Reads a hostfile, rankfile, appfile or tune file. */
#include "text_file.h"

#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_MIB = 16 };

static char *read_whole(const char *path)
{
    const size_t max = (size_t)MAX_FILE_MIB << 20;
    FILE *file = fopen(path, "re");
    if (!file)
        die(STATUS_USAGE, "cannot read %s: %m", path);
    char *text = allocate(max + 1, 1);
    size_t bytes = fread(text, 1, max + 1, file);
    if (ferror(file))
        die(STATUS_USAGE, "cannot read %s: %m", path);
    if (bytes > max)
        die(STATUS_USAGE, "%s is longer than %d MiB", path, MAX_FILE_MIB);
    if (strlen(text) < bytes)
        die(STATUS_USAGE, "%s holds zero bytes, as UTF-16 does; save it as UTF-8", path);
    fclose(file);
    return text;
}

/* Text that is copied from a web page has no-break spaces. */
static void replace_no_break_spaces(char *text)
{
    while ((text = strstr(text, "\xc2\xa0")))
        memset(text, ' ', 2);
}

void text_file_read(const char *path, void (*take)(char *line, const char *place, void *context),
                    void *context)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *text = read_whole(path);
    replace_no_break_spaces(text);
    char *line = text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
    for (int number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        char *place = formatted("%s:%d", path, number);
        take(line, place, context);
        free(place);
        line = next;
    }
    free(text);
}
