/* NFS, and other file systems on which each node caches data and names without coherence. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <unistd.h>
#include <weft/fs.h>

static bool is_nfs(const weft_fs_file *file)
{
    return file->type == NFS_SUPER_MAGIC || strcmp(file->prefix, "nfs:") == 0;
}

static int query(const weft_fs_file *file)
{
    return file->may_be_stale || is_nfs(file)
               ? WEFT_SUCCESS
               : weft_decline("the file system has no caches that may be stale");
}

/* A client trusts its cached lookups, also failed ones, until it sees that the folder has changed.
 */
static void revalidate_folder(const weft_fs_file *file)
{
    int folder = weft_posix_open_folder(file->path);
    if (folder >= 0) {
        weft_posix_refresh(folder);
        close(folder);
    }
}

/* A failed lookup can survive that, since a folder's times are coarse. An exclusive create always
 * asks the server. If it succeeds, this node does not see rank 0's folder, and the open must fail.
 */
static bool open_despite_cached_lookup(weft_fs_file *file)
{
    if (!weft_posix_open(file, file->flags | O_CREAT | O_EXCL))
        return errno == EEXIST && weft_posix_open(file, file->flags | O_CREAT);
    close(file->descriptor);
    unlink(file->path);
    errno = ENOENT;
    return false;
}

/* Without O_DSYNC, Linux's client widens a write to the whole cached page (nfs_can_extend_write).
 * That overwrites what another node has written there, through this open or any other. */
static int open_file(weft_fs_file *file)
{
    file->may_be_stale = true;
    if (is_nfs(file) && !file->is_unique && (file->flags & O_ACCMODE) != O_RDONLY)
        file->flags |= O_DSYNC;
    revalidate_folder(file);
    if (weft_posix_open(file, file->flags) ||
        (errno == ENOENT && file->was_created && open_despite_cached_lookup(file)))
        return WEFT_SUCCESS;
    return weft_posix_error("open", file->path);
}

static int remove_file(const weft_fs_file *file)
{
    revalidate_folder(file);
    return unlink(file->path) == 0 ? WEFT_SUCCESS : weft_posix_error("delete", file->path);
}

WEFT_COMPONENT(fs, nfs, .summary = "NFS, and others whose caches may be stale", .priority = 30,
               .ops = &(const weft_fs_ops){
                   .query = query, .open = open_file, .remove = remove_file});
