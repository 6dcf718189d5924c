/* Access to a temporary file by all ranks. */
#include "benchmarks.h"

#include <stdio.h>
#include <unistd.h>

enum { INTERLEAVE = 64 };

REPEAT(write_shared, MPI_File_write_shared(on->file, BLOCK(outgoing), MPI_STATUS_IGNORE))
REPEAT(write_ordered, MPI_File_write_ordered(on->file, BLOCK(outgoing), MPI_STATUS_IGNORE))
REPEAT(write_all, MPI_File_write_at_all(on->file, 0, BLOCK(outgoing), MPI_STATUS_IGNORE))
REPEAT(read_all, MPI_File_read_at_all(on->file, 0, BLOCK(incoming), MPI_STATUS_IGNORE))

static bool open_file(context *on)
{
    char name[64];
    snprintf(name, sizeof name, "weft-bench.%d.data", (int)getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, name,
                  MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &on->file);
    return true;
}

/* The ranks' views take turns every INTERLEAVE bytes. Each rank writes its part once, for reads. */
static bool open_interleaved(context *on)
{
    MPI_Datatype block, tile;
    open_file(on);
    MPI_Type_contiguous(INTERLEAVE, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)INTERLEAVE * on->size, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(on->file, (MPI_Offset)INTERLEAVE * on->rank, MPI_BYTE, tile, "native",
                      MPI_INFO_NULL);
    MPI_Type_free(&tile);
    MPI_Type_free(&block);
    write_all(on, 1);
    return true;
}

static void close_file(context *on)
{
    MPI_File_close(&on->file);
}

static void rewind_shared_pointer(const context *on)
{
    MPI_File_seek_shared(on->file, 0, MPI_SEEK_SET);
}

static const fixture shared = {open_file, close_file, rewind_shared_pointer};
static const fixture interleaved = {open_interleaved, close_file, NULL};

const benchmark file_benchmarks[] = {
    {"write-shared", "MPI_File_write_shared by every rank", 1, MIB, write_shared,
     .fixture = &shared},
    {"write-ordered", "MPI_File_write_ordered", 1, MIB, write_ordered, .fixture = &shared},
    {"write-all", "MPI_File_write_at_all, interleaved by 64 bytes", INTERLEAVE, 64 * MIB, write_all,
     .fixture = &interleaved},
    {"read-all", "MPI_File_read_at_all, interleaved by 64 bytes", INTERLEAVE, 64 * MIB, read_all,
     .fixture = &interleaved},
    {0},
};
