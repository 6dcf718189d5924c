/* Forwards the ranks' output in whole lines, and never blocks on whoever reads ours. */
#ifndef WEFT_MPIEXEC_OUTPUT_H
#define WEFT_MPIEXEC_OUTPUT_H

#include "../base/loop.h"
#include "../base/support.h"

/* One rank's standard output or error. */
typedef struct stream {
    watch pipe;
    struct sink *sink, *copy; /* the second is NULL, unless the first is the rank's file */
    buffer partial;           /* a line that has not ended yet */
    bool is_progress;         /* that line holds a carriage return */
    char *tag;                /* or NULL */
} stream;

void output_start(void);

/* The rank that a stream or an output file belongs to. */
typedef struct output_owner {
    int job, rank, size, node;
    const char *host;
} output_owner;

/* Takes over the reading end of the pipe that is the rank's descriptor 1 or 2. */
void stream_open(stream *opened, int pipe, int descriptor, const output_owner *owner);

/* output_files.c. The first is called once for each rank, before the job starts. Both make the
   file and its folders, or exit. */
void output_files_truncate(const output_owner *owner);
int output_file_open(const char *pattern, const output_owner *owner, int flags);

/* Forwards all that the pipe holds now, a partial line included. */
void stream_drain(stream *drained);

/* Writes whole lines of our own to standard error; the last newline is added. */
void say(const char *format, ...) WEFT_PRINTF(1, 2);

/* Whether a pipe still has a writer, and whether bytes wait for our reader. */
bool output_is_open(void);
bool output_is_queued(void);

#endif
