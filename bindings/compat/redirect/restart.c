/* Executes the program again with other settings for the loader, before any code of the program's
   has run. */
#include "redirect.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_RESERVE = 512 };

/* As the kernel has them: a loader that was run as a command has already dropped its own. */
static char **original_arguments(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char **arguments = NULL, **grown;
    for (size_t count = 0; file && (grown = reallocarray(arguments, count + 1, sizeof *grown));) {
        arguments = grown;
        arguments[count] = NULL;
        if (getdelim(&arguments[count], &(size_t){0}, '\0', file) < 0) {
            arguments[count] = NULL;
            fclose(file);
            return arguments;
        }
        count++;
    }
    return NULL;
}

static void restart(void)
{
    char **arguments = original_arguments();
    if (arguments)
        execv(program_path, arguments);
}

static size_t tls_bytes(const char *path)
{
    int file = strchr(path, '/') ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return 0;
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[32];
    ssize_t got = read(file, &header, sizeof header) == sizeof header
                      ? pread(file, segments, sizeof segments, (off_t)header.e_phoff)
                      : 0;
    close(file);
    for (int i = 0; i < got / (ssize_t)sizeof *segments && i < header.e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz + segments[i].p_align;
    return 0;
}

/* The last setting counts. */
static size_t reserve_in(const char *tunables)
{
    size_t reserve = DEFAULT_RESERVE;
    for (const char *at = tunables; (at = strstr(at, STATIC_TLS_TUNABLE));)
        reserve = strtoul(at += strlen(STATIC_TLS_TUNABLE), NULL, 0);
    return reserve;
}

/* Under LD_AUDIT the loader fixes the size of static thread-local storage before it knows the
   program's libraries, so theirs must fit in its reserve. That of a sanitizer or an allocator does
   not. A large reserve for every process would take that much from each thread's stack. */
void reserve_static_tls(const struct link_map *library)
{
    static size_t needed;
    const char *tunables = getenv("GLIBC_TUNABLES");
    size_t reserve = reserve_in(tunables ? tunables : "");
    needed += tls_bytes(library->l_name);
    char *setting;
    if (needed > reserve &&
        asprintf(&setting, "GLIBC_TUNABLES=%s%s" STATIC_TLS_TUNABLE "%zu", tunables ? tunables : "",
                 tunables ? ":" : "", reserve + needed) > 0 &&
        putenv(setting) == 0)
        restart();
}

/* Each path ends with a colon. */
static bool export_libraries(int folder_length)
{
    char *pattern, *list;
    size_t length;
    glob_t found = {0};
    FILE *text = open_memstream(&list, &length);
    if (!text || asprintf(&pattern, "%.*s*/lib*.so.*", folder_length, module_path) < 0)
        return false;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        fprintf(text, "%s:", found.gl_pathv[i]);
    return fclose(text) == 0 && setenv(LIBRARIES_VARIABLE, list, true) == 0;
}

/* valgrind splits its variable at blanks, and stops if it cannot open the file. */
static void export_suppressions(int folder_length)
{
    const char *others = getenv("VALGRIND_OPTS");
    char *setting;
    if (!strchr(module_path, ' ') &&
        asprintf(&setting, "VALGRIND_OPTS=--suppressions=%.*svalgrind.supp %s", folder_length,
                 module_path, others ? others : "") > 0)
        putenv(setting);
}

void restart_for_valgrind(const char *other_modules)
{
    int folder_length = (int)(basename(module_path) - module_path);
    char *setting;
    export_suppressions(folder_length);
    if (export_libraries(folder_length) &&
        asprintf(&setting, "LD_AUDIT=%.*sfor_valgrind.so:%s", folder_length, module_path,
                 other_modules) > 0 &&
        putenv(setting) == 0)
        restart();
}
