/* Opens, closes and deletes files. */
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mpi/comm/construct.h"
#include "mpi/errors/errhandler.h"
#include "mpi/errors/raise.h"
#include "mpi/init/session.h"
#include "mpi/io/calls.h"
#include "mpi/io/twophase/queue.h"

static void destroy(weft_object *object)
{
    free(WEFT_CONTAINER(object, weft_file, object)->name);
}

static weft_pool pool = {
    .kind = WEFT_KIND_FILE, .object_bytes = sizeof(weft_file), .destroy = destroy};

static int check_mode(int mode, const char *name)
{
    enum {
        ACCESS = WEFT_MODE_RDONLY | WEFT_MODE_RDWR | WEFT_MODE_WRONLY,
        MAKING = WEFT_MODE_CREATE | WEFT_MODE_EXCL,
        KNOWN = ACCESS | MAKING | WEFT_MODE_APPEND | WEFT_MODE_DELETE_ON_CLOSE |
                WEFT_MODE_SEQUENTIAL | WEFT_MODE_UNIQUE_OPEN,
    };
    const char *fault = NULL;
    if (mode & ~KNOWN)
        fault = "has bits that are no mode of a file";
    else if (__builtin_popcount(mode & ACCESS) != 1)
        fault = "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY";
    else if (mode & WEFT_MODE_RDONLY && mode & MAKING)
        fault = "joins MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL";
    else if (mode & WEFT_MODE_RDWR && mode & WEFT_MODE_SEQUENTIAL)
        fault = "joins MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL";
    if (fault)
        return weft_error(WEFT_ERR_AMODE, "cannot open %s: amode %d %s", weft_path_label(name),
                          mode, fault);
    return WEFT_SUCCESS;
}

static bool is_on_one_node(const weft_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (weft_proc_local_rank(weft_group_proc(group, rank)) < 0)
            return false;
    return true;
}

/* All that needs neither the other ranks nor the file system. */
static int set_up(weft_file *file, const char *name, weft_comm *comm)
{
    WEFT_TRY(check_mode(file->mode, name));
    file->name = strdup(name);
    if (!file->name)
        return weft_out_of_memory();
    file->fs = weft_fs_file_named(file->name);
    file->on_one_node = is_on_one_node(comm->group);
    weft_file_default_hints(file);
    WEFT_TRY(weft_object_set_session(&file->object, weft_session_of(&comm->object)));
    WEFT_TRY(weft_object_set_errhandler(file, weft_errhandler_of(NULL)));
    WEFT_TRY(weft_view_make(&file->view, 0, WEFT_TYPE(BYTE), WEFT_TYPE(BYTE),
                            &weft_native_representation, true));
    return weft_twophase_new(file);
}

static int flags_of(int mode, bool creates)
{
    int flags = mode & WEFT_MODE_RDONLY ? O_RDONLY : mode & WEFT_MODE_WRONLY ? O_WRONLY : O_RDWR;
    if (creates && mode & WEFT_MODE_CREATE)
        flags |= O_CREAT | (mode & WEFT_MODE_EXCL ? O_EXCL : 0);
    return flags | O_CLOEXEC | O_NOCTTY;
}

static int inspect(weft_file *file, struct stat *facts)
{
    const weft_fs_file *fs = &file->fs;
    if (fstat(fs->descriptor, facts) != 0)
        return weft_posix_error("open", fs->path);
    if (fs->is_first && file->mode & WEFT_MODE_DELETE_ON_CLOSE &&
        (file->folder = weft_posix_open_folder(fs->path)) < 0)
        return weft_posix_error("open the folder of", fs->path);
    return WEFT_SUCCESS;
}

static int open_here(weft_file *file, struct stat *facts)
{
    weft_fs_file *fs = &file->fs;
    fs->is_first = file->comm->rank == 0;
    fs->flags = flags_of(file->mode, fs->is_first);
    fs->permissions = (mode_t)file->hints.permissions;
    fs->was_created = !fs->is_first && file->mode & WEFT_MODE_CREATE;
    fs->is_unique = file->on_one_node && file->mode & WEFT_MODE_UNIQUE_OPEN;
    WEFT_TRY(weft_fs_open(fs));
    weft_unlock();
    int result = inspect(file, facts);
    weft_lock();
    return result;
}

/* What rank 0 found. */
typedef struct root_info {
    uint64_t id, device, inode;
    int64_t size, stripe_bytes, stripe_count, wanted_stripe_count;
    bool may_be_stale;
} root_info;

static int open_on_root(weft_file *file, root_info *found)
{
    struct stat facts;
    if (getrandom(&found->id, sizeof found->id, 0) != sizeof found->id)
        return weft_error(WEFT_ERR_OTHER, "cannot get a random number: %m");
    WEFT_TRY(open_here(file, &facts));
    found->device = facts.st_dev;
    found->inode = facts.st_ino;
    found->stripe_bytes = file->fs.stripe_bytes;
    found->stripe_count = file->fs.stripe_count;
    found->wanted_stripe_count = file->fs.wanted_stripe_count;
    found->may_be_stale = file->fs.may_be_stale;
    return file->mode & WEFT_MODE_APPEND ? weft_file_get_size(file, &found->size) : WEFT_SUCCESS;
}

/* Aggregators write other ranks' data, so all ranks must have opened the same file. */
static int open_on_others(weft_file *file, const root_info *found)
{
    struct stat facts;
    WEFT_TRY(open_here(file, &facts));
    if (file->on_one_node && facts.st_dev == found->device && facts.st_ino != found->inode)
        return weft_error(WEFT_ERR_NOT_SAME, "%s is not the file that rank 0 has opened",
                          weft_path_label(file->fs.path));
    file->caches_differ = (file->fs.may_be_stale || found->may_be_stale) &&
                          (!file->on_one_node || facts.st_dev != found->device);
    return WEFT_SUCCESS;
}

static int close_here(weft_file *file)
{
    weft_unlock();
    int result = weft_fs_close(&file->fs);
    weft_lock();
    return result;
}

/* A cache would write back whole pages, with old copies of other ranks' bytes in them, and would
   hide from a rank what an aggregator has written for it. No fcntl sets O_DSYNC. */
static int write_through(weft_file *file)
{
    weft_fs_file *fs = &file->fs;
    if (!fs->may_be_stale || fs->flags & O_DSYNC)
        return WEFT_SUCCESS;
    WEFT_TRY(close_here(file));
    fs->flags = flags_of(file->mode, false) | O_DSYNC;
    return weft_fs_open(fs);
}

static int check_caches(weft_file *file)
{
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, &file->caches_differ, 1, WEFT_TYPE(C_BOOL), WEFT_OP(LOR),
                            file->comm, NULL));
    if (!file->caches_differ || file->mode & WEFT_MODE_RDONLY)
        return WEFT_SUCCESS;
    return weft_agree(write_through(file), file->comm);
}

static int open_collectively(weft_file *file, const weft_info *info)
{
    weft_comm *comm = file->comm;
    root_info found = {0};
    WEFT_TRY(weft_check_same(file->mode, "amode", comm));
    WEFT_TRY(weft_file_apply_hints(file, info));
    WEFT_TRY(weft_agree(comm->rank == 0 ? open_on_root(file, &found) : WEFT_SUCCESS, comm));
    WEFT_TRY(weft_bcast(&found, sizeof found, WEFT_TYPE(BYTE), 0, comm, NULL));
    WEFT_TRY(weft_agree(comm->rank == 0 ? WEFT_SUCCESS : open_on_others(file, &found), comm));
    WEFT_TRY(check_caches(file));
    weft_file_set_stripes(file, found.stripe_bytes, found.stripe_count, found.wanted_stripe_count);
    file->position = file->shared.origin = found.size;
    file->shared.open = (weft_sharedfp){
        .comm = comm, .path = file->fs.path, .descriptor = file->fs.descriptor, .id = found.id};
    return weft_pointer_attach(&file->shared);
}

/* The object itself lasts while a request refers to it. */
static void free_resources(weft_file *file)
{
    if (file->fs.descriptor >= 0)
        close_here(file);
    if (file->folder >= 0)
        close(file->folder);
    weft_view_clear(&file->view);
    weft_twophase_free(file);
    free(file->records);
    pthread_mutex_destroy(&file->atomic_mutex);
    weft_release(&file->comm->object);
}

/* The program need not have closed its files, nor have kept the requests of their accesses. */
static void finish_accesses_of(const weft_session *session)
{
    weft_object *object;
    for (int index = WEFT_FIRST_INDEX; (object = weft_object_at(WEFT_KIND_FILE, index)); index++)
        if (object->live && weft_session_of(object) == session) {
            weft_retain(object);
            weft_file_wait_idle(WEFT_CONTAINER(object, weft_file, object));
            weft_release(object);
        }
}

int weft_fail_open(weft_comm *comm, int error)
{
    return comm->local ? error : weft_agree(error, comm);
}

int weft_file_open(weft_comm *comm, const char *name, int mode, weft_info *info, weft_file **opened)
{
    if (comm->local)
        return weft_error(WEFT_ERR_COMM, "a file cannot be opened on an intercommunicator");
    weft_file *file = weft_object_new(&pool);
    if (!file)
        return weft_fail_open(comm, WEFT_ERR_NO_MEM);
    weft_comm *clone;
    int result = weft_comm_clone_private(WEFT_SUCCESS, comm, "the file", &clone);
    if (result != WEFT_SUCCESS) {
        weft_release(&file->object);
        return result;
    }
    file->comm = clone;
    file->mode = mode;
    file->fs.descriptor = file->folder = -1;
    pthread_mutex_init(&file->atomic_mutex, NULL);
    result = weft_agree(set_up(file, name, comm), clone);
    if (result == WEFT_SUCCESS)
        result = open_collectively(file, info);
    if (result == WEFT_SUCCESS) {
        weft_finish_files_hook = finish_accesses_of;
        *opened = file;
    } else {
        free_resources(file);
        weft_release(&file->object);
    }
    return result;
}

/* Through the folder's descriptor, since the program may have changed its directory. */
static int delete_on_close(const weft_file *file)
{
    const char *path = file->fs.path;
    weft_unlock();
    int result = unlinkat(file->folder, basename(path), 0) == 0 ? WEFT_SUCCESS
                                                                : weft_posix_error("delete", path);
    weft_lock();
    return result;
}

static int finish_accesses(weft_file *file)
{
    int result = WEFT_SUCCESS;
    if (file->split)
        result = weft_file_split_end(file, file->split_form, &(weft_status){0});
    weft_file_wait_idle(file);
    return result != WEFT_SUCCESS || file->mode & WEFT_MODE_DELETE_ON_CLOSE ? result
                                                                            : weft_file_flush(file);
}

/* Every step is taken whatever has failed, and the first error is the one reported. */
static int close_collectively(weft_file *file)
{
    weft_io outcome = {0};
    weft_io_record(&outcome, weft_agree(finish_accesses(file), file->comm));
    weft_io_record(&outcome, weft_pointer_detach(&file->shared));
    weft_io_record(&outcome, close_here(file));
    if (file->mode & WEFT_MODE_DELETE_ON_CLOSE)
        weft_io_record(&outcome, weft_barrier(file->comm, NULL));
    if (file->folder >= 0)
        weft_io_record(&outcome, delete_on_close(file));
    if (outcome.failure)
        weft_set_message("%s", outcome.failure);
    free(outcome.failure);
    return weft_agree(outcome.result, file->comm);
}

int weft_file_close(weft_file **handle)
{
    weft_file *file = *handle;
    int result = close_collectively(file);
    free_resources(file);
    if (result != WEFT_SUCCESS)
        weft_blame(&file->object);
    weft_object_retract(&file->object);
    weft_release(&file->object);
    *handle = NULL;
    return result;
}

int weft_file_delete(const char *name, weft_info *info)
{
    (void)info;
    weft_fs_file file = weft_fs_file_named(name);
    return weft_fs_remove(&file);
}
