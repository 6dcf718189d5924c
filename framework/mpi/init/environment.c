/* Versions, time, the predefined attributes, and how the process was launched. */
#include "mpi/init/environment.h"

#include "mca/param.h"
#include "mpi/errors/errhandler.h"
#include "mpi/errors/error_code.h"
#include "mpi/init/session.h"
#include "pml/select.h"
#include "proc/runtime.h"
#include "util/clock.h"
#include "util/read_file.h"
#include "util/resource.h"
#include "util/words.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <weft/pml.h>

int weft_get_version(int *version, int *subversion)
{
    *version = WEFT_VERSION;
    *subversion = WEFT_SUBVERSION;
    return WEFT_SUCCESS;
}

int weft_get_library_version(weft_text version, int *length)
{
    *length = weft_text_fill(version, PACKAGE_STRING);
    return WEFT_SUCCESS;
}

int weft_get_processor_name(weft_text name, int *length)
{
    *length = weft_text_fill(name, weft_our_job->host);
    return WEFT_SUCCESS;
}

double weft_wtime(void)
{
    return (double)weft_now() * 1e-9;
}

double weft_wtick(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec * 1e-9;
}

static int value_of_attribute(int keyval)
{
    switch (keyval) {
    case WEFT_TAG_UB:
        return weft_pml_get_limits()->largest_tag;
    case WEFT_IO:
        return WEFT_ANY_SOURCE;
    case WEFT_HOST:
        return WEFT_PROC_NULL;
    case WEFT_WTIME_IS_GLOBAL:
        return weft_our_job->node_count == 1;
    case WEFT_APPNUM:
        return weft_runtime_appnum();
    default:
        return weft_runtime_universe_size();
    }
}

int *weft_environment_attribute(int keyval)
{
    static int values[WEFT_UNIVERSE_SIZE - WEFT_TAG_UB + 1];
    if (keyval == WEFT_LASTUSEDCODE)
        return &weft_last_used_code;
    int value = value_of_attribute(keyval), *place = &values[keyval - WEFT_TAG_UB];
    if (value < 0 && (keyval == WEFT_APPNUM || keyval == WEFT_UNIVERSE_SIZE))
        return NULL;
    if (*place != value) /* another thread may be reading it */
        *place = value;
    return place;
}

/* Fills `line` with the words of the command line, each with its null, and gives their length. */
static size_t read_command_line(int argc, char **argv, char *line, size_t capacity)
{
    size_t length = 0;
    for (int word = 0; argv && word < argc && argv[word] && length < capacity; word++)
        length += (size_t)snprintf(line + length, capacity - length, "%s", argv[word]) + 1;
    if (length == 0)
        return weft_read_file("/proc/self/cmdline", line, capacity);
    return length < capacity ? length : capacity - 1;
}

static int describe_command(weft_info *info, int argc, char **argv)
{
    char line[2 * WEFT_MAX_INFO_VAL] = "";
    size_t length = read_command_line(argc, argv, line, sizeof line);
    size_t arguments = strlen(line) + 1;
    for (size_t place = arguments; place + 1 < length; place++)
        if (!line[place])
            line[place] = ' ';
    if (length > 0)
        WEFT_TRY(weft_info_setf(info, "command", "%s", line));
    return arguments < length ? weft_info_setf(info, "argv", "%s", line + arguments) : WEFT_SUCCESS;
}

static int describe_machine(weft_info *info)
{
    struct utsname machine;
    char folder[PATH_MAX];
    if (uname(&machine) == 0) {
        WEFT_TRY(weft_info_set(info, "host", machine.nodename));
        WEFT_TRY(weft_info_set(info, "arch", machine.machine));
    }
    return getcwd(folder, sizeof folder) ? weft_info_setf(info, "wdir", "%s", folder)
                                         : WEFT_SUCCESS;
}

int weft_info_describe_launch(weft_info *info, int argc, char **argv)
{
    WEFT_TRY(describe_command(info, argc, argv));
    WEFT_TRY(describe_machine(info));
    const char *key = "mpi_initial_errhandler";
    int choice = weft_initial_errhandler()->object.index - WEFT_ID_ERRORS_ARE_FATAL;
    WEFT_TRY(weft_info_set(info, key, weft_word_at(weft_param_find(key)->row->choices, choice)));
    return weft_describe_memory_kinds(NULL, info);
}

int weft_get_hw_resource_info(weft_info **info)
{
    WEFT_TRY(weft_info_create(info));
    for (int type = 0; type < WEFT_RESOURCE_TYPES; type++) {
        int instance = weft_resource_instance(type);
        const char *is_bound = instance >= 0 ? "true" : "false";
        if (instance != WEFT_RESOURCE_ABSENT)
            WEFT_TRY(
                weft_info_keep_if(weft_info_set(*info, weft_resource_name(type), is_bound), info));
    }
    return WEFT_SUCCESS;
}
