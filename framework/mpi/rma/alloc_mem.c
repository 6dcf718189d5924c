/* Ordinary memory, with a record of the live blocks, so that a wrong free is an error and no crash.
 */
#include "mpi/rma/alloc_mem.h"

#include <search.h>
#include <stdlib.h>
#include <weft/util.h>

#include "mpi/rma/hints.h"

static void *blocks;

static int compare_addresses(const void *one, const void *other)
{
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

int weft_alloc_mem(int64_t bytes, weft_info *info, void **base)
{
    enum { MIN_ALIGNMENT = 64 };
    if (bytes < 0)
        return weft_error(WEFT_ERR_SIZE, "size is %lld, which is negative", (long long)bytes);
    int64_t alignment = weft_alignment_hint(info);
    WEFT_TRY(weft_check_alignment(alignment));
    void *block;
    if (posix_memalign(&block, (size_t)weft_max(alignment, MIN_ALIGNMENT),
                       bytes ? (size_t)bytes : 1) != 0)
        return weft_error(WEFT_ERR_NO_MEM, "cannot allocate %lld bytes", (long long)bytes);
    if (!tsearch(block, &blocks, compare_addresses)) {
        free(block);
        return weft_out_of_memory();
    }
    *base = block;
    return WEFT_SUCCESS;
}

int weft_free_mem(void *base)
{
    if (base && !tdelete(base, &blocks, compare_addresses))
        return weft_error(WEFT_ERR_BASE, "%p did not come from MPI_Alloc_mem, or is freed already",
                          base);
    free(base);
    return WEFT_SUCCESS;
}
