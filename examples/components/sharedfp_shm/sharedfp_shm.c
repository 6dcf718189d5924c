/* The shared file pointer in POSIX shared memory. Unlike sharedfp/sm it also serves ranks of
   several jobs, such as a parent and its spawned children, as long as they share a host. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/sharedfp.h>

typedef _Atomic int64_t counter;

static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    *before = atomic_fetch_add((counter *)pointer->state, etypes);
    return WEFT_SUCCESS;
}

static int set(weft_sharedfp *pointer, int64_t etypes)
{
    atomic_store((counter *)pointer->state, etypes);
    return WEFT_SUCCESS;
}

/* A rank on another host finds no such name, and declines. */
static int map(weft_sharedfp *pointer, const char *name, int flags)
{
    int file = shm_open(name, O_RDWR | flags, 0600);
    if (file < 0)
        return weft_decline("cannot open the shared memory %s: %m", name);
    /* Writing allocates the page now, so that a full /dev/shm cannot cause SIGBUS later. */
    bool has_room = !flags || write(file, &(int64_t){0}, sizeof(counter)) == sizeof(counter);
    void *memory = has_room
                       ? mmap(NULL, sizeof(counter), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    int result = memory == MAP_FAILED ? weft_decline("cannot map %s: %m", name) : WEFT_SUCCESS;
    pointer->state = memory == MAP_FAILED ? NULL : memory;
    close(file);
    return result;
}

static int detach(weft_sharedfp *pointer)
{
    if (pointer->state)
        munmap(pointer->state, sizeof(counter));
    pointer->state = NULL;
    return WEFT_SUCCESS;
}

/* Rank 0 makes the memory, the others map it, and then its name is no longer needed. */
static int attach(weft_sharedfp *pointer)
{
    char name[40];
    snprintf(name, sizeof name, "/weft-sharedfp-%016" PRIx64, pointer->id);
    bool is_maker = pointer->comm->rank == 0;
    int result = is_maker ? map(pointer, name, O_CREAT | O_EXCL) : WEFT_SUCCESS;
    result = weft_agree(result, pointer->comm);
    if (result == WEFT_SUCCESS)
        result = weft_agree(is_maker ? WEFT_SUCCESS : map(pointer, name, 0), pointer->comm);
    if (is_maker)
        shm_unlink(name);
    if (result != WEFT_SUCCESS)
        detach(pointer);
    return result;
}

WEFT_COMPONENT(sharedfp, shm, .summary = "Shared file pointer in POSIX shared memory",
               .priority = 25,
               .ops = &(const weft_sharedfp_ops){
                   .attach = attach, .detach = detach, .fetch_and_add = fetch_and_add, .set = set});
