/* Programs ask MPICH and Open MPI these before they pass a GPU's memory, which Weft cannot reach.
 */
#include "wrapper.h"

#define UNSUPPORTED(kind)                                                                          \
    int MPIX_Query_##kind##_support(void)                                                          \
    {                                                                                              \
        return false;                                                                              \
    }

UNSUPPORTED(cuda)
UNSUPPORTED(hip)
UNSUPPORTED(rocm)
UNSUPPORTED(ze)

int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    enum { GPU_TYPES = 3 };
    int error;
    weft_enter();
    CHECK(REQUIRE(
        true, is_below(gpu_type, GPU_TYPES), WEFT_ERR_ARG,
        weft_set_message("gpu_type is %d, which is no MPIX_GPU_SUPPORT_ constant", gpu_type)));
    CHECK(check_pointer("is_supported", is_supported, WEFT_ERR_ARG));
    *is_supported = false;
done:
    return end_call(error, __func__, NULL, WEFT_KIND_NONE);
}
