/* Spawning and the name service: finds who can serve them, and asks outside the library's lock. */
#include "proc/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/wait.h>

typedef struct launcher_request {
    enum { SPAWN, PUBLISH, UNPUBLISH, LOOK_UP } verb;
    const weft_boot_program *programs;
    int count;
    const char *service, *port;
    char *found_port;
} launcher_request;

static int call_ops(const weft_boot_ops *ops, const launcher_request *asked)
{
    if (asked->verb == SPAWN && ops->spawn)
        return ops->spawn(asked->programs, asked->count, asked->port);
    if (asked->verb == PUBLISH && ops->publish)
        return ops->publish(asked->service, asked->port);
    if (asked->verb == UNPUBLISH && ops->unpublish)
        return ops->unpublish(asked->service);
    if (asked->verb == LOOK_UP && ops->look_up)
        return ops->look_up(asked->service, asked->found_port);
    return weft_decline("this launcher has no name service");
}

static int ask(const launcher_request *asked)
{
    weft_unlock();
    const weft_boot_ops *launcher = weft_launcher_lock();
    bool is_ours = weft_mpiexec_is_ours();
    int result =
        is_ours ? WEFT_DECLINED : call_ops(launcher ? launcher : &(weft_boot_ops){0}, asked);
    /* A singleton daemon serves one process, so the other ranks would not find its names. */
    if (result == WEFT_DECLINED && (is_ours || asked->verb == SPAWN || weft_our_job->size == 1))
        result = call_ops(&weft_mpiexec_ops, asked);
    weft_launcher_unlock();
    weft_lock();
    return result == WEFT_DECLINED ? WEFT_ERR_UNSUPPORTED_OPERATION : result;
}

static int check_length(const char *text, const char *what, int error_class)
{
    if (strnlen(text, WEFT_BOOT_NAME_BYTES) == WEFT_BOOT_NAME_BYTES)
        return weft_error(error_class, "the %s name is longer than %d bytes", what,
                          WEFT_BOOT_NAME_BYTES - 1);
    return WEFT_SUCCESS;
}

static char *path_from(const char *here, const char *path)
{
    char *whole;
    if (!path || *path == '/')
        return strdup(path ? path : here);
    return asprintf(&whole, "%s/%s", here, path) < 0 ? NULL : whole;
}

/* The launcher's working folder need not be ours. The caller frees the command and the folder. */
static int complete(weft_boot_program *program, const char *here)
{
    static char *const no_arguments[] = {NULL};
    const char *command = program->command;
    bool is_here = strchr(command, '/') && access(command, F_OK) == 0;
    program->command = is_here ? path_from(here, command) : strdup(command);
    program->folder = path_from(here, program->folder);
    if (!program->arguments)
        program->arguments = no_arguments;
    return program->command && program->folder ? WEFT_SUCCESS : weft_out_of_memory();
}

int weft_runtime_spawn(const weft_boot_program *programs, int count, const char *port,
                       uint64_t invitation)
{
    char parent[WEFT_BOOT_NAME_BYTES];
    snprintf(parent, sizeof parent, "%" PRIx64 "@%s", invitation, port);
    char *here = getcwd(NULL, 0);
    if (!here)
        return weft_error(WEFT_ERR_SPAWN, "cannot find the working folder: %m");
    weft_boot_program *copies = calloc((size_t)count, sizeof *copies);
    int copied = 0, result = copies ? WEFT_SUCCESS : weft_out_of_memory();
    for (; copied < count && result == WEFT_SUCCESS; copied++) {
        copies[copied] = programs[copied];
        result = complete(&copies[copied], here);
    }
    if (result == WEFT_SUCCESS)
        result =
            ask(&(launcher_request){SPAWN, .programs = copies, .count = count, .port = parent});
    while (copied-- > 0) {
        free((char *)copies[copied].command);
        free((char *)copies[copied].folder);
    }
    free(copies);
    free(here);
    return result;
}

int weft_runtime_publish(const char *service, const char *port)
{
    WEFT_TRY(check_length(service, "service", WEFT_ERR_SERVICE));
    WEFT_TRY(check_length(port, "port", WEFT_ERR_PORT));
    return ask(&(launcher_request){PUBLISH, .service = service, .port = port});
}

int weft_runtime_unpublish(const char *service)
{
    WEFT_TRY(check_length(service, "service", WEFT_ERR_SERVICE));
    return ask(&(launcher_request){UNPUBLISH, .service = service});
}

int weft_runtime_look_up(const char *service, char port[WEFT_BOOT_NAME_BYTES])
{
    WEFT_TRY(check_length(service, "service", WEFT_ERR_NAME));
    *port = '\0';
    return ask(&(launcher_request){LOOK_UP, .service = service, .found_port = port});
}
