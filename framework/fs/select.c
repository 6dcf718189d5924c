/* Chooses the fs component for a name, and opens or deletes the file with it. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fs/file.h"
#include "mca/loader.h"

WEFT_FRAMEWORK(fs, "File systems")

/* As in ROMIO, a colon after any other word is part of the name. */
weft_fs_file weft_fs_file_named(const char *name)
{
    static const char *const prefixes[] = {
        "daos:",  "gpfs:",    "ime:",    "lustre:", "nfs:", "panfs:",
        "pvfs2:", "quobyte:", "testfs:", "ufs:",    "xfs:"};
    for (size_t each = 0; each < sizeof prefixes / sizeof *prefixes; each++) {
        size_t length = strlen(prefixes[each]);
        if (strncasecmp(name, prefixes[each], length) == 0)
            return (weft_fs_file){
                .path = name + length, .prefix = prefixes[each], .descriptor = -1};
    }
    return (weft_fs_file){.path = name, .prefix = "", .descriptor = -1};
}

/* A file that does not exist has the type of its folder. If neither does, the open will say so. */
static int find_type(weft_fs_file *file, bool *exists)
{
    struct statfs system = {0};
    char *copy = strdup(file->path);
    if (!copy)
        return weft_out_of_memory();
    weft_unlock();
    *exists = statfs(file->path, &system) == 0;
    file->type = *exists || statfs(dirname(copy), &system) == 0 ? (uint32_t)system.f_type : 0;
    weft_lock();
    free(copy);
    return WEFT_SUCCESS;
}

static int ask(const weft_candidate *candidate, void *file)
{
    const weft_fs_ops *ops = candidate->ops;
    return ops->query ? ops->query(file) : WEFT_SUCCESS;
}

static int choose(weft_fs_file *file)
{
    const weft_candidate *chosen;
    file->may_be_stale = weft_posix_type_may_be_stale(file->type);
    WEFT_TRY(weft_framework_select(&weft_fs_framework, "a file", ask, file, &chosen));
    file->ops = chosen->ops;
    file->component = chosen->component;
    return WEFT_SUCCESS;
}

static int open_chosen(weft_fs_file *file)
{
    /* Opening a FIFO would block until its other end is opened. */
    struct stat status;
    if (stat(file->path, &status) == 0 && (S_ISDIR(status.st_mode) || S_ISFIFO(status.st_mode))) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        return weft_posix_error("open", file->path);
    }
    if (file->ops->open)
        return file->ops->open(file);
    return weft_posix_open(file, file->flags) ? WEFT_SUCCESS : weft_posix_error("open", file->path);
}

/* A dangling symbolic link may lead to another file system than its folder's. */
static bool close_if_type_differs(weft_fs_file *file)
{
    struct statfs system;
    if (fstatfs(file->descriptor, &system) != 0 || (uint32_t)system.f_type == file->type)
        return false;
    weft_fs_close(file);
    file->type = (uint32_t)system.f_type;
    file->flags &= ~O_EXCL;
    return true;
}

int weft_fs_open(weft_fs_file *file)
{
    bool type_is_certain;
    WEFT_TRY(find_type(file, &type_is_certain));
    for (;; type_is_certain = true) {
        WEFT_TRY(choose(file));
        weft_unlock();
        int result = open_chosen(file);
        bool again = result == WEFT_SUCCESS && !type_is_certain && close_if_type_differs(file);
        weft_lock();
        if (result != WEFT_SUCCESS)
            file->descriptor = -1;
        if (!again)
            return result;
    }
}

static int unlink_file(const weft_fs_file *file)
{
    return unlink(file->path) == 0 ? WEFT_SUCCESS : weft_posix_error("delete", file->path);
}

int weft_fs_remove(weft_fs_file *file)
{
    WEFT_TRY(find_type(file, &(bool){false}));
    WEFT_TRY(choose(file));
    weft_unlock();
    int result = (file->ops->remove ? file->ops->remove : unlink_file)(file);
    weft_lock();
    return result;
}
