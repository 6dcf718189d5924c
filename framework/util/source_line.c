/* Finds source lines with libdw, which is loaded on first use. */
#include "util/source_line.h"

#include "util/start_thread.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EACH_FUNCTION(DO)                                                                          \
    DO(dwarf_getsrc_die)                                                                           \
    DO(dwarf_haspc)                                                                                \
    DO(dwarf_lineno)                                                                               \
    DO(dwarf_linesrc)                                                                              \
    DO(dwfl_addrmodule)                                                                            \
    DO(dwfl_begin)                                                                                 \
    DO(dwfl_build_id_find_debuginfo)                                                               \
    DO(dwfl_end)                                                                                   \
    DO(dwfl_frame_pc)                                                                              \
    DO(dwfl_getthread_frames)                                                                      \
    DO(dwfl_linux_proc_attach)                                                                     \
    DO(dwfl_linux_proc_find_elf)                                                                   \
    DO(dwfl_linux_proc_report)                                                                     \
    DO(dwfl_module_addrname)                                                                       \
    DO(dwfl_module_getelf)                                                                         \
    DO(dwfl_module_info)                                                                           \
    DO(dwfl_module_nextcu)                                                                         \
    DO(dwfl_report_begin)                                                                          \
    DO(dwfl_report_end)

#define DECLARE(name) __typeof__(&name) name;
static struct {
    EACH_FUNCTION(DECLARE)
} dw;

/* Debug information is slow to read, and ranks mostly share their programs. */
typedef struct known_line {
    char *file;
    Dwarf_Addr offset;
    char *text;
} known_line;

static void *known_lines;

static bool load_libdw(void)
{
    static bool was_tried, is_loaded;
    if (was_tried)
        return is_loaded;
    was_tried = true;
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    is_loaded = library != NULL;
#define FIND(name) is_loaded = is_loaded && (dw.name = dlsym(library, #name));
    EACH_FUNCTION(FIND)
    return is_loaded;
}

/* The standard search for debug information would ask debuginfod servers, too. */
static Dwfl *read_map(pid_t process)
{
    static Dwfl_Callbacks callbacks;
    static Dwfl *map;
    static pid_t mapped;
    callbacks.find_elf = dw.dwfl_linux_proc_find_elf;
    callbacks.find_debuginfo = dw.dwfl_build_id_find_debuginfo;
    if (map && mapped != process)
        dw.dwfl_end(map);
    if (!map || mapped != process)
        map = dw.dwfl_begin(&callbacks);
    mapped = process;
    if (!map)
        return NULL;
    dw.dwfl_report_begin(map);
    bool was_read = dw.dwfl_linux_proc_report(map, process) == 0;
    return dw.dwfl_report_end(map, NULL, NULL) == 0 && was_read ? map : NULL;
}

/* Each unit is asked, since clang writes no table of their addresses. */
static const char *look_up(Dwfl_Module *module, const char *file, Dwarf_Addr address)
{
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dw.dwfl_module_nextcu(module, unit, &bias));) {
        if (dw.dwarf_haspc(unit, address - bias) != 1)
            continue;
        Dwarf_Line *line = dw.dwarf_getsrc_die(unit, address - bias);
        const char *source = line ? dw.dwarf_linesrc(line, NULL, NULL) : NULL;
        int number;
        if (source && dw.dwarf_lineno(line, &number) == 0)
            return weft_label("%s:%d", basename(source), number);
    }
    dw.dwfl_module_getelf(module, &bias);
    return weft_label("%s+%#" PRIx64, basename(file), address - bias);
}

static int compare_lines(const void *left, const void *right)
{
    const known_line *first = left, *second = right;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return strcmp(first->file, second->file);
}

static void remember(known_line line)
{
    known_line *kept = malloc(sizeof *kept);
    line.file = strdup(line.file);
    line.text = strdup(line.text);
    if (kept && line.file && line.text) {
        *kept = line;
        if (tsearch(kept, &known_lines, compare_lines))
            return;
    }
    free(line.file);
    free(line.text);
    free(kept);
}

static Dwfl_Module *find_module(pid_t process, uintptr_t address)
{
    Dwfl *map = process > 0 && load_libdw() ? read_map(process) : NULL;
    return map ? dw.dwfl_addrmodule(map, address) : NULL;
}

static const char *find_line(pid_t process, uintptr_t address)
{
    Dwfl_Module *module = find_module(process, address);
    if (!module)
        return NULL;
    Dwarf_Addr start;
    const char *file = dw.dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    known_line sought = {(char *)file, address - start, NULL};
    known_line **known = tfind(&sought, &known_lines, compare_lines);
    if (known)
        return weft_label("%s", (*known)->text);
    sought.text = (char *)look_up(module, file, address);
    remember(sought);
    return sought.text;
}

const char *weft_function_name(pid_t process, uintptr_t address)
{
    Dwfl_Module *module = find_module(process, address - 1);
    return module ? dw.dwfl_module_addrname(module, address - 1) : NULL;
}

typedef struct stack_walk {
    weft_frame *frames;
    int count, capacity;
} stack_walk;

static int add_frame(Dwfl_Frame *frame, void *context)
{
    stack_walk *walk = context;
    Dwarf_Addr address;
    bool is_activation;
    if (walk->count == walk->capacity || !dw.dwfl_frame_pc(frame, &address, &is_activation))
        return DWARF_CB_ABORT;
    walk->frames[walk->count++] = (weft_frame){address, is_activation};
    return DWARF_CB_OK;
}

int weft_read_stack(pid_t process, pid_t thread, weft_frame *frames, int capacity)
{
    stack_walk walk = {.frames = frames, .capacity = capacity};
    Dwfl *map = load_libdw() ? read_map(process) : NULL;
    if (map && dw.dwfl_linux_proc_attach(map, process, false) == 0)
        dw.dwfl_getthread_frames(map, thread, add_frame, &walk);
    return walk.count;
}

#else

const char *weft_function_name(pid_t process, uintptr_t address)
{
    (void)process, (void)address;
    return NULL;
}

int weft_read_stack(pid_t process, pid_t thread, weft_frame *frames, int capacity)
{
    (void)process, (void)thread, (void)frames, (void)capacity;
    return 0;
}

static const char *find_line(pid_t process, uintptr_t address)
{
    (void)process, (void)address;
    return NULL;
}

#endif

/* The return address itself may belong to the next line. */
const char *weft_source_line(pid_t process, uintptr_t address)
{
    const char *line = find_line(process, address - 1);
    return line ? line : weft_label("%#" PRIxPTR, address - 1);
}

typedef struct own_line {
    uintptr_t address;
    char text[256];
} own_line;

/* libdw keeps files open, which must not get the numbers of closed standard streams. */
static void *find_own_line(void *sought)
{
    own_line *line = sought;
    bool is_held[STDERR_FILENO + 1];
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        is_held[standard] =
            fcntl(standard, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) == standard;
    snprintf(line->text, sizeof line->text, "%s", weft_source_line(getpid(), line->address));
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (is_held[standard])
            close(standard);
    return NULL;
}

/* libdw takes 150 KiB of stack, which the calling thread may not have. */
const char *weft_own_source_line(uintptr_t address)
{
    own_line line = {.address = address};
    pthread_t thread;
    if (!weft_start_thread(&thread, find_own_line, &line))
        return weft_source_line(0, address);
    pthread_join(thread, NULL);
    return weft_label("%s", line.text);
}
