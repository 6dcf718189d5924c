/* The sentinels' memory. A process must use one copy of each common block, also where plugins are
   loaded with RTLD_LOCAL, as Python's extension modules are. */
#include "sentinels.h"

#include <dlfcn.h>

#include "thunk.h"
#include "util/installation.h"
#include "util/log.h"

/* gfortran aligns a common block for the widest vectors. Ours count as initialised data, so GNU ld
   makes a plugin refer to them, even one that hides its symbols. */
#define COMMON_BLOCK __attribute__((aligned(64), section(".data")))

COMMON_BLOCK struct fortran_sentinels weft_sentinels_;
COMMON_BLOCK MPI_Status weft_no_status_[2], weft_no_f08_status_[2];
COMMON_BLOCK char weft_no_arguments_[2];

static bool is_in_global_scope(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    bool found = dlsym(program, "weft_sync_reg") != NULL;
    dlclose(program);
    return found;
}

/* Other linkers give each plugin blocks of its own, which yield only to a definition in the global
   scope. To make this whole library global would put MPI's names ahead of other plugins' own. */
__attribute__((constructor)) static void offer_blocks_to_later_plugins(void)
{
    /* Under a sanitizer, dlopen does not search our run path, so it gets the full name. */
    char name[PATH_MAX];
    if (is_in_global_scope() ||
        weft_installation_path("libweft_sentinels.so.0", name) != WEFT_SUCCESS)
        return;
    void *forwarder = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!forwarder) {
        weft_say("Fortran plugins cannot share MPI_IN_PLACE and the like: %s", dlerror());
        return;
    }
#define ADDRESS(block) .block = &(block),
    *(common_blocks *)dlsym(forwarder, "weft_common_blocks") =
        (common_blocks){FOR_EACH_COMMON_BLOCK(ADDRESS)};
    dlopen(name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}
