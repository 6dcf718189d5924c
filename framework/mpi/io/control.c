/* A file as a whole: its mode, its size, and the consistency of what the ranks see of it. */
#include <inttypes.h>

#include "mpi/io/calls.h"
#include "mpi/io/twophase/queue.h"

static bool is_idle(void *subject)
{
    const weft_file *file = subject;
    return file->unfinished == 0;
}

static void describe_accesses(void *subject, weft_report *report)
{
    const weft_file *file = subject;
    weft_report_add(report, -1, "earlier accesses to %s", weft_path_label(file->fs.path));
}

void weft_file_wait_idle(weft_file *file)
{
    static const weft_condition idle = {is_idle, describe_accesses};
    weft_wait(&idle, file);
}

int weft_file_check_seekable(const weft_file *file, const char *what)
{
    if (file->mode & WEFT_MODE_SEQUENTIAL)
        return weft_error(WEFT_ERR_UNSUPPORTED_OPERATION,
                          "%s is open with MPI_MODE_SEQUENTIAL, which rules out %s",
                          weft_path_label(file->fs.path), what);
    return WEFT_SUCCESS;
}

int weft_file_check_permits(const weft_file *file, bool writing)
{
    if (writing && file->mode & WEFT_MODE_RDONLY)
        return weft_error(WEFT_ERR_READ_ONLY, "cannot change %s: it is open with MPI_MODE_RDONLY",
                          weft_path_label(file->fs.path));
    if (!writing && file->mode & WEFT_MODE_WRONLY)
        return weft_error(WEFT_ERR_ACCESS, "cannot read %s: it is open with MPI_MODE_WRONLY",
                          weft_path_label(file->fs.path));
    return WEFT_SUCCESS;
}

int weft_check_same(int64_t value, const char *what, weft_comm *comm)
{
    int64_t max[] = {value, ~value};
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, max, 2, WEFT_TYPE(INT64_T), WEFT_OP(MAX), comm, NULL));
    if (max[0] != ~max[1])
        return weft_error(WEFT_ERR_NOT_SAME,
                          "%s must be the same on all ranks, but is %" PRId64 " on one and %" PRId64
                          " on another",
                          what, ~max[1], max[0]);
    return WEFT_SUCCESS;
}

int weft_file_get_amode(weft_file *file, int *mode)
{
    *mode = file->mode;
    return WEFT_SUCCESS;
}

int weft_file_get_group(weft_file *file, weft_group **group)
{
    *group = file->comm->group;
    weft_retain(&(*group)->object);
    return WEFT_SUCCESS;
}

int weft_file_get_size(weft_file *file, int64_t *size)
{
    weft_unlock();
    int result = weft_fs_size(&file->fs, size);
    weft_lock();
    return result;
}

static int resize(weft_file *file, int64_t size,
                  int (*change)(const weft_fs_file *file, int64_t size))
{
    WEFT_TRY(weft_file_check_seekable(file, "a change of size"));
    WEFT_TRY(weft_file_check_permits(file, true));
    weft_file_wait_idle(file);
    /* Otherwise a node could write its cached data back after the change. */
    int result = file->fs.may_be_stale ? weft_file_flush(file) : WEFT_SUCCESS;
    if (size < 0)
        result = weft_error(WEFT_ERR_ARG, "size is %" PRId64 ", but must not be negative", size);
    WEFT_TRY(weft_agree(result, file->comm));
    WEFT_TRY(weft_check_same(size, "size", file->comm));
    if (file->comm->rank == 0) {
        weft_unlock();
        result = change(&file->fs, size);
        weft_lock();
        file->changed = true;
    }
    file->needs_refresh |= file->caches_differ;
    return weft_agree(result, file->comm);
}

int weft_file_set_size(weft_file *file, int64_t size)
{
    return resize(file, size, weft_fs_truncate);
}

int weft_file_preallocate(weft_file *file, int64_t size)
{
    return resize(file, size, weft_fs_allocate);
}

int weft_file_flush(weft_file *file)
{
    if (!file->changed)
        return WEFT_SUCCESS;
    file->changed = false;
    weft_unlock();
    int result = weft_fs_sync(&file->fs);
    weft_lock();
    return result;
}

void weft_file_refresh(weft_file *file)
{
    file->needs_refresh = false;
    weft_unlock();
    weft_posix_refresh(file->fs.descriptor);
    weft_lock();
}

int weft_file_sync(weft_file *file)
{
    weft_file_wait_idle(file);
    WEFT_TRY(weft_agree(weft_file_flush(file), file->comm));
    if (file->fs.may_be_stale)
        weft_file_refresh(file);
    return WEFT_SUCCESS;
}

int weft_file_get_atomicity(weft_file *file, bool *atomic)
{
    *atomic = file->atomic;
    return WEFT_SUCCESS;
}

int weft_file_set_atomicity(weft_file *file, bool atomic)
{
    weft_file_wait_idle(file);
    WEFT_TRY(weft_check_same(atomic, "flag", file->comm));
    if (atomic &&
        weft_posix_check_locks(file->fs.descriptor, file->fs.path, file->comm) != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_UNSUPPORTED_OPERATION, "atomic mode needs file locks: %s",
                          weft_message());
    file->atomic = atomic;
    return WEFT_SUCCESS;
}
