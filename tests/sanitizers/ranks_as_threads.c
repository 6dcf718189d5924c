/* Runs the `main` of rankN/program.so as thread N, for ThreadSanitizer. Each of those has its own
   copy of Weft, and they share only the memory that ranks would. The first argument is the number
   of ranks. With AS_COMPONENT, this is the boot component that tells them who they are. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/boot.h>

int host_open(weft_boot_place *place);
int host_map_nodes(int32_t *node_of_rank);
int host_put(const char *key, const void *value, size_t bytes);
int host_fence(void);
int host_get(int rank, const char *key, void **value, size_t *bytes);

#ifdef AS_COMPONENT

WEFT_COMPONENT(boot, threads, .summary = "Ranks that are threads", .priority = 1000,
               .ops = &(const weft_boot_ops){host_open, host_map_nodes, host_put, host_fence,
                                             host_get});

#else

enum { MOST_RANKS = 10, MOST_KEYS = 8 };

static int size, argument_count;
static char **arguments, job_name[32];
static pthread_barrier_t fence;
static _Thread_local int our_rank;

static struct rank {
    pthread_t thread;
    int (*main)(int argc, char **argv);
    int status, key_count;
    struct {
        char *key, *value;
        size_t bytes;
    } puts[MOST_KEYS];
} ranks[MOST_RANKS];

int host_open(weft_boot_place *place)
{
    place->job_name = job_name;
    place->rank = our_rank;
    place->size = size;
    return WEFT_SUCCESS;
}

int host_map_nodes(int32_t *node_of_rank)
{
    memset(node_of_rank, 0, (size_t)size * sizeof *node_of_rank);
    return WEFT_SUCCESS;
}

int host_put(const char *key, const void *value, size_t bytes)
{
    struct rank *self = &ranks[our_rank];
    if (self->key_count == MOST_KEYS)
        abort();
    self->puts[self->key_count].key = strdup(key);
    self->puts[self->key_count].value = memcpy(malloc(bytes), value, bytes);
    self->puts[self->key_count++].bytes = bytes;
    return WEFT_SUCCESS;
}

int host_fence(void)
{
    pthread_barrier_wait(&fence);
    return WEFT_SUCCESS;
}

int host_get(int rank, const char *key, void **value, size_t *bytes)
{
    for (int i = 0; i < ranks[rank].key_count; i++)
        if (strcmp(ranks[rank].puts[i].key, key) == 0) {
            *bytes = ranks[rank].puts[i].bytes;
            *value = memcpy(malloc(*bytes), ranks[rank].puts[i].value, *bytes);
            return WEFT_SUCCESS;
        }
    abort();
}

/* The sanitizer goes by address, so the whole of the node's file is mapped once, and for good. */
__attribute__((no_sanitize_thread)) void *mmap(void *hint, size_t bytes, int protection, int flags,
                                               int file, off_t offset)
{
    static const size_t FILE_BYTES = (size_t)1 << 32;
    static char *whole;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!(flags & MAP_SHARED))
        return mmap64(hint, bytes, protection, flags, file, offset);
    pthread_mutex_lock(&mutex);
    if (!whole)
        whole = mmap64(hint, FILE_BYTES, protection, flags, file, 0);
    pthread_mutex_unlock(&mutex);
    if (whole == MAP_FAILED || (size_t)offset + bytes > FILE_BYTES)
        abort();
    return whole + offset;
}

__attribute__((no_sanitize_thread)) int munmap(void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
    return 0;
}

static void *run_rank(void *subject)
{
    struct rank *self = subject;
    our_rank = (int)(self - ranks);
    self->status = self->main(argument_count, arguments);
    return NULL;
}

static void load(int rank)
{
    char name[32];
    snprintf(name, sizeof name, "rank%d/program.so", rank);
    void *program = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!program || !(*(void **)&ranks[rank].main = dlsym(program, "main"))) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    size = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (size < 1 || size > MOST_RANKS)
        return 2;
    argument_count = argc - 1;
    arguments = argv + 1;
    snprintf(job_name, sizeof job_name, "threads-%d", (int)getpid());
    pthread_barrier_init(&fence, NULL, (unsigned)size);
    for (int rank = 0; rank < size; rank++)
        load(rank);
    for (int rank = 0; rank < size; rank++)
        pthread_create(&ranks[rank].thread, NULL, run_rank, &ranks[rank]);
    int status = 0;
    for (int rank = 0; rank < size; rank++) {
        pthread_join(ranks[rank].thread, NULL);
        status |= ranks[rank].status;
    }
    return status;
}

#endif
