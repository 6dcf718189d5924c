/* Parents, children and their like share memory on one node. No run has a network transport. */
// run: -n 1 --mca btl self,sm
// run: -n 3 --mca btl self,sm --mca btl_sm_ring_size 64k
// run: -n 1 --mca btl self,sm -- repeat 16
// long: -n 2 --mca btl self,sm --mca single_copy false
// long: -n 2 --mca btl self,sm -- repeat 60
#include "members.h"

#include <dirent.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static char *program;

static int rank_in(MPI_Comm comm)
{
    int found;
    MPI_Comm_rank(comm, &found);
    return found;
}

static int size_of(MPI_Comm comm)
{
    int found;
    MPI_Comm_size(comm, &found);
    return found;
}

/* Sizes for a slot, for the ring, and for single copy. */
static void exchange_with_all(MPI_Comm all)
{
    enum { MOST = 100000 };
    static int out[MOST], in[MOST];
    int us = rank_in(all), count = size_of(all);
    for (int step = 1; step < count; step++)
        for (int words = 1; words <= MOST; words *= 10) {
            int from = (us + count - step) % count;
            for (int i = 0; i < words; i++)
                out[i] = i * count + us;
            MPI_Sendrecv(out, words, MPI_INT, (us + step) % count, 0, in, words, MPI_INT,
                         MPI_ANY_SOURCE, 0, all, MPI_STATUS_IGNORE);
            for (int i = 0; i < words; i++)
                EXPECT_EQUAL(in[i], i * count + from);
            MPI_Barrier(all);
        }
}

static void expect_collectives_without_messages(MPI_Comm all)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    long long messages = -1;
    int index, one = 1, sum;
    for (int round = 0; round < 50; round++)
        MPI_Barrier(all);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    EXPECT_EQUAL(MPI_T_pvar_get_index("btl_sm_messages", MPI_T_PVAR_CLASS_COUNTER, &index), 0);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &(int){0});
    MPI_T_pvar_start(session, handle);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, all);
    MPI_T_pvar_read(session, handle, &messages);
    EXPECT_EQUAL(sum, size_of(all));
    EXPECT(messages == 0 || is_checked()); /* the check compares each collective by messages */
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

/* Each holds the lock until the others, which are of other jobs too, have gone to sleep. */
static void count_under_lock(MPI_Win win, MPI_Comm all)
{
    int counter;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Get(&counter, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_flush(0, win);
    usleep(5000);
    counter++;
    MPI_Put(&counter, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_unlock(0, win);
    MPI_Barrier(all);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Get(&counter, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_unlock(0, win);
    EXPECT_EQUAL(counter, size_of(all));
}

static void use_windows(MPI_Comm all)
{
    MPI_Win win;
    int *ours, *theirs, unit, us = rank_in(all), private_counter = 0;
    MPI_Win_allocate_shared(2 * sizeof *ours, sizeof *ours, MPI_INFO_NULL, all, &ours, &win);
    ours[0] = 0;
    ours[1] = us;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int other = 0; other < size_of(all); other++) {
        MPI_Win_shared_query(win, other, &(MPI_Aint){0}, &unit, &theirs);
        EXPECT_EQUAL(theirs[1], other);
    }
    count_under_lock(win, all);
    MPI_Win_free(&win);
    MPI_Win_create(&private_counter, sizeof(int), sizeof(int), MPI_INFO_NULL, all, &win);
    count_under_lock(win, all);
    MPI_Win_free(&win);
}

static MPI_Comm merge_and_check(MPI_Comm *inter, int high)
{
    MPI_Comm merged, node;
    MPI_Intercomm_merge(*inter, high, &merged);
    MPI_Comm_disconnect(inter);
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    EXPECT_EQUAL(size_of(node), size_of(merged));
    exchange_with_all(node);
    expect_collectives_without_messages(node);
    use_windows(node);
    MPI_Comm_disconnect(&node);
    return merged;
}

static MPI_Comm spawn(MPI_Comm parents, char *role, int count)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){role, NULL}, count, MPI_INFO_NULL, size_of(parents) - 1,
                   parents, &children, MPI_ERRCODES_IGNORE);
    return merge_and_check(&children, 0);
}

/* The new job has parents in two jobs, and its root is a child itself. */
static void spawn_again(MPI_Comm *family)
{
    MPI_Comm larger = spawn(*family, "leaf", 1);
    MPI_Comm_disconnect(&larger);
    MPI_Comm_disconnect(family);
}

typedef struct usage {
    long long descriptors, file_bytes, mapped_bytes;
} usage;

static usage measure(void)
{
    usage found = {0};
    char text[512];
    DIR *folder = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "re");
    EXPECT(folder && maps);
    for (struct dirent *each; (each = readdir(folder)); found.descriptors++) {
        struct stat file;
        ssize_t length = readlinkat(dirfd(folder), each->d_name, text, sizeof text);
        if (length > 11 && memcmp(text, "/memfd:weft ", 12) == 0 &&
            fstatat(dirfd(folder), each->d_name, &file, 0) == 0)
            found.file_bytes += file.st_size;
    }
    for (char *end; fgets(text, sizeof text, maps);)
        if (strstr(text, "/memfd:weft ")) {
            long long start = strtoll(text, &end, 16);
            found.mapped_bytes += strtoll(end + 1, NULL, 16) - start;
        }
    closedir(folder);
    fclose(maps);
    return found;
}

static void await_end_of(MPI_Comm *family)
{
    int pids[MOST_RANKS], count = size_of(*family);
    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, *family);
    MPI_Comm_disconnect(family);
    for (int child = size; child < count; child++)
        while (kill(pids[child], 0) == 0)
            usleep(1000);
}

/* The children free neither their own window nor the one that they have with a grandchild. */
static void be_careless(MPI_Comm *family)
{
    MPI_Comm grandchild, merged;
    MPI_Win win;
    void *memory;
    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, (int[MOST_RANKS]){0}, 1, MPI_INT, *family);
    MPI_Comm_disconnect(family);
    MPI_Win_allocate_shared(8 << 20, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Comm_spawn(program, (char *[]){"careless leaf", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   &grandchild, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(grandchild, 0, &merged);
    MPI_Win_allocate_shared(8 << 20, 1, MPI_INFO_NULL, merged, &memory, &win);
}

/* A round's memory is used again a few rounds later, so the first rounds set the peak. The limits
   allow for two more rounds in use at once. A leak would add more than 4 MiB in every round. */
static void repeat(int rounds)
{
    enum { WARM_ROUNDS = 4, FILE_SLACK = 36 << 20, MAPPED_SLACK = 12 << 20 };
    usage warm = {0};
    for (int round = 1; round <= rounds; round++) {
        MPI_Comm family = spawn(MPI_COMM_WORLD, "careless", 2);
        await_end_of(&family);
        if (round == WARM_ROUNDS)
            warm = measure();
    }
    usage last = measure();
    EXPECT(warm.file_bytes > 0 && warm.mapped_bytes > 0);
    EXPECT_EQUAL(last.descriptors, warm.descriptors);
    EXPECT(last.file_bytes <= warm.file_bytes + (long long)size * FILE_SLACK);
    EXPECT(last.mapped_bytes <= warm.mapped_bytes + MAPPED_SLACK);
}

static void be_child(MPI_Comm parents, const char *role)
{
    MPI_Comm family;
    if (strcmp(role, "careless leaf") == 0) {
        MPI_Intercomm_merge(parents, 1, &family);
        MPI_Win_allocate_shared(0, 1, MPI_INFO_NULL, family, &(void *){0}, &(MPI_Win){0});
        return;
    }
    family = merge_and_check(&parents, 1);
    if (strcmp(role, "careless") == 0)
        be_careless(&family);
    else if (strcmp(role, "middle") == 0)
        spawn_again(&family);
    else
        MPI_Comm_disconnect(&family);
}

int main(int argc, char **argv)
{
    MPI_Comm parents;
    start_test(MPI_THREAD_SINGLE);
    program = argv[0];
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        be_child(parents, argv[1]);
    } else if (argc > 2) {
        repeat((int)strtol(argv[2], NULL, 10));
    } else {
        /* With rings of the default size, five ranks have smaller ones than their parent. */
        MPI_Comm family = spawn(MPI_COMM_WORLD, "middle", size == 1 ? 5 : 2);
        spawn_again(&family);
    }
    return MPI_Finalize();
}
