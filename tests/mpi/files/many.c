/* Nonblocking collective writes on thousands of files at once, which one thread must serve. */
// run: -n 2
#include <dirent.h>
#include <sys/resource.h>

#include "files.h"

enum { MAX_FILES = 9000, SPARE_DESCRIPTORS = 200, WORDS = 4096, LARGE_EVERY = 50 };

static MPI_File files[MAX_FILES];
static MPI_Request requests[MAX_FILES];
static int words[WORDS], found[WORDS];

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    EXPECT(tasks);
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

static int length_of(int file)
{
    return file % LARGE_EVERY ? 8 : WORDS;
}

int main(void)
{
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    start_in_new_folder(MPI_THREAD_SINGLE);
    rlim_t allowed = (limit.rlim_max - SPARE_DESCRIPTORS) / 2; /* rank 0 keeps the folder open */
    int count = allowed < MAX_FILES ? (int)allowed : MAX_FILES;
    for (int i = 0; i < WORDS; i++)
        words[i] = i * size + rank;
    for (int i = 0; i < count; i++) {
        char name[20];
        snprintf(name, sizeof name, "%d", i);
        files[i] = open_file(name, SCRATCH);
        interleave(files[i], 1, MPI_INT, "native");
    }

    /* Rank 1 starts late, so that all of rank 0's writes are pending together. */
    int threads = count_threads();
    if (rank == 1)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        OK(MPI_File_iwrite_all(files[i], words, length_of(i), MPI_INT, &requests[i]));
    if (rank != 1) {
        EXPECT(count_threads() <= threads + 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    OK(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE));

    for (int i = 0; i < count; i++) {
        OK(MPI_File_read_at(files[i], 0, found, length_of(i), MPI_INT, MPI_STATUS_IGNORE));
        EXPECT(memcmp(found, words, (size_t)length_of(i) * sizeof(int)) == 0);
        OK(MPI_File_close(&files[i]));
    }
    return finish_in_folder();
}
