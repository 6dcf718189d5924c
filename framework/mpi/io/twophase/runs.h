/* A rank's pieces of one file domain, encoded as strided runs so that the list is short to send. */
#ifndef WEFT_MPI_IO_TWOPHASE_RUNS_H
#define WEFT_MPI_IO_TWOPHASE_RUNS_H

#include "mpi/io/view/buffer.h"
#include "mpi/io/view/view.h"

/* `count` pieces of one length, evenly spaced. Offsets count from the start of the file domain. */
typedef struct weft_strided_run {
    int32_t offset, length, stride, count;
} weft_strided_run;

/* What one rank has in one file domain. */
typedef struct weft_domain_summary {
    int32_t runs, bytes;
    int32_t first, end; /* of all its pieces */
} weft_domain_summary;

static inline int64_t weft_runs_bytes(const weft_domain_summary *summary)
{
    return summary->runs * (int64_t)sizeof(weft_strided_run);
}

/* Lists what an ascending region has from `start` to before `end`, which is not nothing, and moves
 * past it. The strided runs go into `list`, after the `listed` that are there. */
int weft_runs_list(weft_cursor *region, int64_t start, int64_t end, weft_io_buffer *list,
                   int64_t listed, weft_domain_summary *summary);

void weft_runs_gather(const weft_strided_run *strided_runs, int count, const char *domain,
                      char *packed);

/* Also sets, in `covered`, the bit of each byte that it fills. */
void weft_runs_scatter(const weft_strided_run *strided_runs, int count, const char *packed,
                       char *domain, uint64_t *covered);

/* The first byte from `from` whose bit is `wanted`, or `end`. */
int64_t weft_covered_find(const uint64_t *covered, int64_t from, int64_t end, bool wanted);

#endif
