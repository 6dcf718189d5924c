/* for_valgrind.so takes the place of redirect.so under valgrind, which cannot follow a process that
   has the second C library of an audit module. So this one calls nothing: it only replaces the
   libraries in a list that redirect.so has made. */
#include "redirect.h"

#include <linux/limits.h>
#include <stddef.h>

static const char *libraries = "";

/* What follows `start` in `text`, or NULL. */
static const char *after(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return *start ? NULL : text;
}

/* The loader gives a constructor the arguments of main. */
__attribute__((constructor)) static void find_list(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    for (; *environment; environment++)
        if (after(*environment, LIBRARIES_VARIABLE "="))
            libraries = after(*environment, LIBRARIES_VARIABLE "=");
}

static const char *file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    (void)cookie;
    static char path[PATH_MAX];
    size_t length = 0;
    for (const char *next = libraries; stage == LA_SER_ORIG && *next && length < PATH_MAX; next++) {
        path[length++] = *next == ':' ? '\0' : *next;
        if (*next != ':')
            continue;
        const char *version = after(file_name(name), file_name(path));
        if (version && (!*version || *version == '.'))
            return path;
        length = 0;
    }
    return (char *)name;
}
