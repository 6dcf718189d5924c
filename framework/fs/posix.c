/* Helpers for POSIX files: errors, opens, locks and cache invalidation. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <weft/descriptor.h>

#include "fs/posix.h"
#include "util/text.h"

/* The cause follows the path, and Open MPI's ABI cuts an error's text at 256 bytes. */
enum { SHOWN_HEAD = 40, SHOWN_TAIL = 100 };

const char *weft_path_label(const char *path)
{
    size_t length = strlen(path);
    if (length <= SHOWN_HEAD + SHOWN_TAIL)
        return weft_label("\"%s\"", path);
    return weft_label("\"%.*s...%s\"", SHOWN_HEAD, path, path + length - SHOWN_TAIL);
}

static int class_of(int cause)
{
    switch (cause) {
    case ENOENT:
        return WEFT_ERR_NO_SUCH_FILE;
    case EACCES:
    case EPERM:
        return WEFT_ERR_ACCESS;
    case EROFS:
        return WEFT_ERR_READ_ONLY;
    case EEXIST:
        return WEFT_ERR_FILE_EXISTS;
    case ENOSPC:
        return WEFT_ERR_NO_SPACE;
    case EDQUOT:
        return WEFT_ERR_QUOTA;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
    case ESPIPE:
        return WEFT_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
        return WEFT_ERR_FILE_IN_USE;
    case ENOMEM:
        return WEFT_ERR_NO_MEM;
    default:
        return WEFT_ERR_IO;
    }
}

int weft_posix_error(const char *action, const char *path)
{
    return weft_error(class_of(errno), "cannot %s %s: %m", action, weft_path_label(path));
}

bool weft_posix_open(weft_fs_file *file, int flags)
{
    file->descriptor =
        weft_descriptor((int)TEMP_FAILURE_RETRY(open(file->path, flags, file->permissions)));
    return file->descriptor >= 0;
}

int weft_posix_reopen(int descriptor, int flags)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return weft_descriptor((int)TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC)));
}

bool weft_posix_lock(int descriptor, int type, int64_t first, int64_t bytes)
{
    struct flock range = {.l_type = (short)type, .l_start = first, .l_len = bytes};
    return TEMP_FAILURE_RETRY(fcntl(descriptor, F_OFD_SETLKW, &range)) == 0;
}

/* The test locks a byte that no file reaches. Each test picks its own, since another open could
 * release a common one before our ranks look for the lock. */
static int test_lock(int descriptor, const char *path, uint32_t byte, int command, short *type)
{
    struct flock range = {.l_type = *type, .l_start = INT64_MAX - 1 - byte, .l_len = 1};
    weft_unlock();
    /* A conflict with another's lock also shows that locks work. */
    bool works = fcntl(descriptor, command, &range) == 0 || errno == EAGAIN;
    int result = works ? WEFT_SUCCESS : weft_decline("cannot lock %s: %m", weft_path_label(path));
    weft_lock();
    *type = range.l_type;
    return result;
}

static int look_for_lock(int descriptor, const char *path, uint32_t byte, int rank)
{
    short type = F_WRLCK;
    WEFT_TRY(test_lock(descriptor, path, byte, F_OFD_GETLK, &type));
    if (type == F_UNLCK)
        return weft_decline("a lock that rank 0 holds on %s does not hold against rank %d",
                            weft_path_label(path), rank);
    return WEFT_SUCCESS;
}

int weft_posix_check_locks(int descriptor, const char *path, weft_comm *comm)
{
    bool holder = comm->rank == 0;
    short type = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY ? F_WRLCK : F_RDLCK;
    uint32_t byte = 0;
    (void)!getentropy(&byte, sizeof byte); /* any byte serves unless two opens meet */
    WEFT_TRY(weft_bcast(&byte, 1, WEFT_TYPE(UINT32_T), 0, comm, NULL));
    WEFT_TRY(weft_agree(
        holder ? test_lock(descriptor, path, byte, F_OFD_SETLK, &type) : WEFT_SUCCESS, comm));
    int result =
        weft_agree(holder ? WEFT_SUCCESS : look_for_lock(descriptor, path, byte, comm->rank), comm);
    if (holder)
        test_lock(descriptor, path, byte, F_OFD_SETLK, &(short){F_UNLCK});
    return result;
}

bool weft_posix_type_may_be_stale(uint32_t type)
{
    switch (type) {
    case AFS_FS_MAGIC:
    case AFS_SUPER_MAGIC:
    case CIFS_SUPER_MAGIC:
    case FUSE_SUPER_MAGIC:
    case NFS_SUPER_MAGIC:
    case SMB2_SUPER_MAGIC:
    case V9FS_MAGIC:
        return true;
    default:
        return false;
    }
}

bool weft_posix_may_be_stale(int descriptor)
{
    struct statfs system;
    return fstatfs(descriptor, &system) != 0 ||
           weft_posix_type_may_be_stale((uint32_t)system.f_type);
}

/* If the file cannot be reached, the access that follows will say so. */
void weft_posix_refresh_size(int descriptor)
{
    struct statx facts;
    statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &facts);
}

void weft_posix_refresh(int descriptor)
{
    weft_posix_refresh_size(descriptor);
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

int weft_posix_open_folder(const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return -1;
    int folder = weft_descriptor(open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC));
    free(copy);
    return folder;
}
