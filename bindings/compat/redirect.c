/* redirect.so: named in LD_AUDIT, it has the dynamic loader take our library wherever a process
   asks for another MPI's. That beats any run path and covers dlopen, and unlike LD_PRELOAD it puts
   no symbol into a process that asks for none. See rtld-audit(7). */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libraries.h"

static const mpi_abi *loaded;

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader needs some file for it, and gets the library that it loads anyway. */
static bool is_unused(const char *name)
{
    return getenv(UNUSED_ADD_ONS_VARIABLE) && is_add_on(name);
}

static const mpi_abi *abi_wanted_by(const char *name)
{
    const char *chosen = getenv(ABI_VARIABLE);
    if (chosen && (library_is_called(name, "libmpi.so") || is_unused(name)))
        for (const mpi_abi *abi = mpi_abis; abi < mpi_abis + ABI_COUNT; abi++)
            if (strcmp(chosen, abi->name) == 0)
                return abi;
    return abi_of_library(name);
}

static char *our_library(const mpi_abi *abi)
{
    static char path[2 * PATH_MAX];
    Dl_info self;
    if (!dladdr(path, &self))
        return NULL;
    int folder_length = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    snprintf(path, sizeof path, "%.*s/%s", folder_length, self.dli_fname, abi->library);
    return path;
}

/* With NULL the loader gives up on that library. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    (void)cookie;
    if (stage != LA_SER_ORIG)
        return (char *)name;
    const char *what = irreplaceable_library(name);
    if (what && !is_unused(name)) {
        dprintf(STDERR_FILENO, "weft: %s needs %s, %s; build it again with Weft\n",
                program_invocation_name, name, what);
        return NULL;
    }
    const mpi_abi *abi = abi_wanted_by(name);
    if (!abi)
        return (char *)name;
    if (loaded && loaded != abi) {
        dprintf(STDERR_FILENO, "weft: %s needs both %s and %s (%s), and MPIs cannot be mixed\n",
                program_invocation_name, loaded->title, abi->title, name);
        return NULL;
    }
    loaded = abi;
    return our_library(abi);
}
