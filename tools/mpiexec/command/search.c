/* Finds a program's file before any rank starts, so that a mistake is one message. */
#include "../job/job.h"
#include "abi.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int check_file(const char *path, bool wants_folder)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    if (S_ISDIR(file.st_mode) != wants_folder)
        return wants_folder ? ENOTDIR : EISDIR;
    return access(path, X_OK) == 0 ? 0 : errno;
}

/* `cause` keeps why a file of that name, if there was one, cannot be run. */
static bool try_path(program *sought, char *path, int *cause)
{
    /* The rank may run in another folder. Links stay, as a script may look at its own name. */
    if (*path != '/' && sought->folder) {
        char *here = getcwd(NULL, 0), *whole = formatted("%s/%s", here ? here : ".", path);
        free(here);
        free(path);
        path = whole;
    }
    int result = check_file(path, false);
    if (result == 0) {
        sought->path = path;
        return true;
    }
    if (result != ENOENT && result != ENOTDIR && access(path, F_OK) == 0)
        *cause = result;
    free(path);
    return false;
}

static bool try_folders(program *sought, const char *folders, int *cause)
{
    while (folders) {
        int length = (int)strcspn(folders, ":");
        char *path = formatted("%.*s%s/%s", length, folders, length ? "" : ".", sought->argv[0]);
        if (try_path(sought, path, cause))
            return true;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

static const char *path_in(strings environment, const char *otherwise)
{
    for (size_t i = 0; i < environment.count; i++)
        if (strncmp(environment.items[i], "PATH=", 5) == 0)
            otherwise = environment.items[i] + 5;
    return otherwise;
}

static bool search(program *sought, int *cause)
{
    const char *name = sought->argv[0];
    const char *path = path_in(sought->environment, path_in(options.environment, getenv("PATH")));
    bool is_bare = !strchr(name, '/');
    if (is_bare && (try_folders(sought, sought->search, cause) ||
                    try_folders(sought, path ? path : "/usr/bin:/bin", cause)))
        return true;
    if (*name != '/' && sought->folder &&
        try_path(sought, formatted("%s/%s", sought->folder, name), cause))
        return true;
    return try_path(sought, formatted("%s%s", is_bare ? "./" : "", name), cause);
}

int program_find(program *sought, char **error)
{
    const char *name = sought->argv[0];
    int cause = sought->folder ? check_file(sought->folder, true) : 0;
    if (cause != 0) {
        *error = formatted("cannot run in the folder \"%s\" (-wdir): %s", sought->folder,
                           strerror(cause));
        return STATUS_USAGE;
    }
    if (*name && search(sought, &cause))
        return abi_supply(sought, error);
    if (cause != 0) {
        *error = formatted("cannot run \"%s\": %s", name, strerror(cause));
        return STATUS_CANNOT_RUN;
    }
    *error = formatted("cannot run \"%s\": not found%s", name,
                       strchr(name, '/') ? "" : " on the PATH or in the working folder");
    return STATUS_NOT_FOUND;
}
