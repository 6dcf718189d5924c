/* What the tests of files share. */
#ifndef TESTS_FILES_H
#define TESTS_FILES_H

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mpi/outcome.h"

enum { MAKE = MPI_MODE_CREATE | MPI_MODE_RDWR, SCRATCH = MAKE | MPI_MODE_DELETE_ON_CLOSE };

static char folder[] = "files-XXXXXX";

static inline void start_in_new_folder(int thread_level)
{
    start_test(thread_level);
    EXPECT(rank != 0 || (mkdtemp(folder) && chmod(folder, 0755) == 0));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    EXPECT(chdir(folder) == 0);
}

/* Also shows that nothing was left in the folder. */
static inline int finish_in_folder(void)
{
    EXPECT(chdir("..") == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(rank != 0 || rmdir(folder) == 0);
    return MPI_Finalize();
}

static inline MPI_File open_file(const char *name, int mode)
{
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file));
    return file;
}

static inline void set_hint(MPI_File file, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
}

/* The text lasts until the next call. */
static inline const char *hint_of(MPI_File file, const char *key)
{
    static char value[MPI_MAX_INFO_VAL];
    MPI_Info info;
    int found;
    OK(MPI_File_get_info(file, &info));
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    MPI_Info_free(&info);
    return found ? value : "";
}

/* Each rank sees every size-th block of `length` items. */
static inline void interleave(MPI_File file, int length, MPI_Datatype item, const char *datarep)
{
    MPI_Datatype tile;
    MPI_Type_create_subarray(1, (int[]){size * length}, &length, (int[]){rank * length},
                             MPI_ORDER_C, item, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 0, item, tile, datarep, MPI_INFO_NULL));
    MPI_Type_free(&tile);
}

static inline void publish(MPI_File file)
{
    OK(MPI_File_sync(file));
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_File_sync(file));
}

static inline MPI_Offset size_of(MPI_File file)
{
    MPI_Offset bytes;
    OK(MPI_File_get_size(file, &bytes));
    return bytes;
}

static inline MPI_Count count_of(const MPI_Status *status, MPI_Datatype type)
{
    MPI_Count count;
    MPI_Get_count_c(status, type, &count);
    return count;
}

/* Reads a file without MPI. */
static inline int64_t read_plainly(const char *path, void *data, size_t room)
{
    int descriptor = open(path, O_RDONLY);
    EXPECT(descriptor >= 0);
    ssize_t bytes = read(descriptor, data, room);
    close(descriptor);
    return bytes;
}

#endif
