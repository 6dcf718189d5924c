/* The shared file pointer as a counter in a side file, under a lock. The first rank to need the
   side file makes it, and an empty one stands for 0. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/descriptor.h>
#include <weft/sharedfp.h>

typedef struct side_file {
    int folder;     /* so that a chdir changes nothing */
    int descriptor; /* -1 until this rank needs it */
    bool may_be_stale;
    char name[40];
} side_file;

static int side_error(const side_file *side, const char *action, const weft_sharedfp *pointer)
{
    char words[100];
    int cause = errno;
    snprintf(words, sizeof words, "%s the shared pointer's side file %s beside", action,
             side->name);
    errno = cause;
    return weft_posix_error(words, pointer->path);
}

static bool load(const side_file *side, int64_t *value)
{
    uint64_t stored = 0;
    if (side->may_be_stale)
        weft_posix_refresh(side->descriptor);
    errno = EIO; /* for a counter that is not whole */
    ssize_t got = TEMP_FAILURE_RETRY(pread(side->descriptor, &stored, sizeof stored, 0));
    *value = (int64_t)le64toh(stored);
    return got == 0 || got == sizeof stored;
}

static bool store(const side_file *side, uint64_t value)
{
    uint64_t stored = htole64(value);
    errno = EIO;
    ssize_t put = TEMP_FAILURE_RETRY(pwrite(side->descriptor, &stored, sizeof stored, 0));
    return put == sizeof stored && (!side->may_be_stale || fdatasync(side->descriptor) == 0);
}

/* Adds `etypes` to the counter, or without `before` to 0. */
static int update(const weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    side_file *side = pointer->state;
    if (side->descriptor < 0)
        side->descriptor = weft_descriptor(
            openat(side->folder, side->name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (side->descriptor < 0)
        return side_error(side, "make", pointer);
    if (!weft_posix_lock(side->descriptor, F_WRLCK, 0, sizeof(uint64_t)))
        return side_error(side, "lock", pointer);
    int result = WEFT_SUCCESS;
    if (before && !load(side, before))
        result = side_error(side, "read", pointer);
    else if ((etypes || !before) && !store(side, (uint64_t)(before ? *before : 0) + etypes))
        result = side_error(side, "write", pointer);
    if (!weft_posix_lock(side->descriptor, F_UNLCK, 0, sizeof(uint64_t)))
        result = side_error(side, "unlock", pointer);
    return result;
}

static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    weft_unlock();
    int result = update(pointer, etypes, before);
    weft_lock();
    return result;
}

static int set(weft_sharedfp *pointer, int64_t etypes)
{
    return fetch_and_add(pointer, etypes, NULL);
}

/* Only a rank that opened the side file knows that there is one. */
static int detach(weft_sharedfp *pointer)
{
    side_file *side = pointer->state;
    if (!side)
        return WEFT_SUCCESS;
    int result = WEFT_SUCCESS;
    weft_unlock();
    if (side->descriptor >= 0) {
        close(side->descriptor);
        if (unlinkat(side->folder, side->name, 0) != 0 && errno != ENOENT && errno != ESTALE)
            result = side_error(side, "remove", pointer);
    }
    if (side->folder >= 0)
        close(side->folder);
    weft_lock();
    free(side);
    return result;
}

static int prepare(weft_sharedfp *pointer)
{
    side_file *side = pointer->state = malloc(sizeof *side);
    if (!side)
        return weft_out_of_memory();
    snprintf(side->name, sizeof side->name, ".weft-sharedfp-%016" PRIx64, pointer->id);
    side->descriptor = -1;
    side->folder = weft_posix_open_folder(pointer->path);
    if (side->folder < 0 || faccessat(side->folder, ".", W_OK | X_OK, AT_EACCESS) != 0)
        return weft_posix_error("make a side file in the folder of", pointer->path);
    side->may_be_stale = weft_posix_may_be_stale(side->folder);
    return WEFT_SUCCESS;
}

static int attach(weft_sharedfp *pointer)
{
    weft_unlock();
    int result = prepare(pointer);
    weft_lock();
    result = weft_agree(result, pointer->comm);
    if (result == WEFT_SUCCESS)
        result = weft_posix_check_locks(pointer->descriptor, pointer->path, pointer->comm);
    if (result != WEFT_SUCCESS)
        detach(pointer);
    return result;
}

WEFT_COMPONENT(sharedfp, lockedfile, .summary = "Shared file pointer in a locked side file",
               .priority = 10,
               .ops = &(const weft_sharedfp_ops){
                   .attach = attach, .detach = detach, .fetch_and_add = fetch_and_add, .set = set});
