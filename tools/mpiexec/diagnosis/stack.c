/* Prints the stack of a crashed rank, which waits for us in its signal handler. */
#include "stack.h"

#include "../base/support.h"
#include "util/source_line.h"
#include <common/pmi1/wire.h>

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SHOWN = 40, MAX_FRAMES = MAX_SHOWN + 16, PATIENCE_SECONDS = 10 };

/* The caller frees the name. */
static char *demangled(const char *symbol)
{
    void *library = strncmp(symbol, "_Z", 2) == 0 ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*demangle)(const char *, char *, size_t *, int *) =
        library ? dlsym(library, "__cxa_demangle") : NULL;
    char *name = demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    return name ? name : formatted("%.*s", (int)strcspn(symbol, "@"), symbol);
}

/* Above the crash lie the handler's frames and the signal's trampoline. The trampoline and the
   crash are the first two neighbours that no call has left. */
static int find_crash(const weft_frame *frames, int count)
{
    for (int depth = 2; depth < count; depth++)
        if (frames[depth].was_interrupted && frames[depth - 1].was_interrupted)
            return depth;
    return 0;
}

static void print_frames(pid_t process, const weft_frame *frames, int count)
{
    for (int depth = 0; depth < count; depth++) {
        if (depth == MAX_SHOWN) {
            fputs("  ...\n", stderr);
            return;
        }
        uintptr_t after = frames[depth].address + frames[depth].was_interrupted;
        const char *symbol = weft_function_name(process, after);
        char *name = demangled(symbol ? symbol : "??");
        fprintf(stderr, "  #%d %.200s at %s\n", depth, name, weft_source_line(process, after));
        free(name);
        if (symbol && strcmp(symbol, "main") == 0)
            return;
    }
}

void limit_handler_time(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(PATIENCE_SECONDS);
}

int stack_print(char *facts)
{
    enum { PROCESS, THREAD, RANK, SIGNAL, FACTS };
    int fact[FACTS];
    for (int i = 0; i < FACTS; i++)
        if (!pmi_parse_int(strsep(&facts, ":"), &fact[i]))
            die(STATUS_USAGE, "--weft-stack takes PROCESS:THREAD:RANK:SIGNAL");
    limit_handler_time();

    static char text[16 << 10]; /* one write, so that several ranks' stacks do not mix */
    setvbuf(stderr, text, _IOFBF, sizeof text);
    fprintf(stderr, "weft: rank %d on %s: crashed with signal %d (%s)\n", fact[RANK], our_host(),
            fact[SIGNAL], strsignal(fact[SIGNAL]));
    weft_frame frames[MAX_FRAMES];
    int count = weft_read_stack(fact[PROCESS], fact[THREAD], frames, MAX_FRAMES);
    int crash = find_crash(frames, count);
    print_frames(fact[PROCESS], frames + crash, count - crash);
    if (count == 0)
        fputs("  no stack: that needs libdw, and a process that ptrace may attach to\n", stderr);
    return 0;
}
