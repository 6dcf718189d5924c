/* Asks the program's own dynamic loader, as ldd does. Only it knows all the rules of the search. */
#include "linkage.h"

#include "../job/job.h"
#include "compat/libraries.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool read_at(int file, void *bytes, size_t count, size_t offset)
{
    return pread(file, bytes, count, (off_t)offset) == (ssize_t)count;
}

static bool read_loader_name(int file, char name[PATH_MAX])
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phentsize != sizeof segment)
        return false;
    for (size_t place = 0; place < header.e_phnum; place++)
        if (read_at(file, &segment, sizeof segment, header.e_phoff + place * sizeof segment) &&
            segment.p_type == PT_INTERP)
            return segment.p_filesz < PATH_MAX &&
                   read_at(file, name, segment.p_filesz, segment.p_offset);
    return false;
}

/* Any loader but glibc's would run the program when asked for a trace. */
static bool find_loader(const char *path, char name[PATH_MAX])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool found = read_loader_name(file, name);
    close(file);
    return found && library_is_called(name, "@(ld-linux*|ld64.so.*)");
}

_Noreturn static void become_loader(const program *examined, const char *loader, bool with_symbols,
                                    int output)
{
    /* $ORIGIN is the folder of the real file. */
    char *file = realpath(examined->path, NULL);
    if (file && program_enter(examined) && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0) {
        putenv("LD_TRACE_LOADED_OBJECTS=1");
        if (with_symbols) {
            putenv("LD_BIND_NOW=1");
            putenv("LD_WARN=1");
        }
        execl(loader, loader, file, NULL);
    }
    _exit(STATUS_CANNOT_RUN);
}

static void trace(const program *examined, const char *loader, bool with_symbols, buffer *text)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        die(STATUS_FAILED, "cannot ask which libraries %s needs: %m", examined->argv[0]);
    if (pid == 0)
        become_loader(examined, loader, with_symbols, ends[1]);
    close(ends[1]);
    char part[4096];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends[0], part, sizeof part))) > 0;)
        buffer_add(text, part, (size_t)got);
    close(ends[0]);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

/* A library's line is "\tNAME => PATH (ADDRESS)", "\tPATH (ADDRESS)" or "\tNAME => not found".
   A symbol's is "undefined symbol: NAME[, version VERSION]\t(PATH)". */
static void take_line(linkage *found, char *line)
{
    static const char undefined[] = "undefined symbol: ";
    char *end = strstr(line, " => ");
    if (*line == '\t' && (end || (end = strstr(line, " (0x")))) {
        strings_add(&found->paths, end[1] == '=' ? end + strlen(" => ") : line + 1);
        strings_add(&found->libraries, line + 1);
        *end = '\0';
    } else if (strncmp(line, REFUSAL_START, strlen(REFUSAL_START)) == 0 &&
               (end = strstr(line, "\": "))) {
        found->refusal = end + strlen("\": ");
    } else if (strncmp(line, undefined, strlen(undefined)) == 0 && (end = strstr(line, "\t("))) {
        end[strlen(end) - 1] = '\0';
        strings_add(&found->users, end + strlen("\t("));
        line += strlen(undefined);
        line[strcspn(line, ",\t")] = '\0';
        strings_add(&found->missing, line);
    }
}

linkage linkage_of(const program *examined, bool with_symbols)
{
    linkage found = {0};
    char loader[PATH_MAX] = "";
    if (!find_loader(examined->path, loader))
        return found;
    trace(examined, loader, with_symbols, &found.text);
    buffer_add(&found.text, "", 1);
    for (char *rest = buffer_front(&found.text); rest;)
        take_line(&found, strsep(&rest, "\n"));
    return found;
}

void linkage_free(linkage *freed)
{
    free(freed->libraries.items);
    free(freed->paths.items);
    free(freed->missing.items);
    free(freed->users.items);
    buffer_free(&freed->text);
}
