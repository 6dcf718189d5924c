/* Where this copy of Weft is. */
#include "util/installation.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/error.h>

static char folder[PATH_MAX];

/* As the library loads: its name may be relative, and the program may change its directory. */
__attribute__((constructor)) static void find_folder(void)
{
    Dl_info library;
    if (dladdr(folder, &library) && realpath(library.dli_fname, folder))
        *strrchr(folder, '/') = '\0';
    else
        folder[0] = '\0';
}

int weft_installation_path(const char *relative, char path[PATH_MAX])
{
    if (!folder[0])
        return weft_error(WEFT_ERR_OTHER, "cannot find the folder that holds libweft.so");
    size_t kept = strlen(folder);
    for (; strncmp(relative, "../", 3) == 0; relative += 3)
        while (kept > 0 && folder[--kept] != '/')
            continue;
    if (snprintf(path, PATH_MAX, "%.*s/%s", (int)kept, folder, relative) >= PATH_MAX)
        return weft_error(WEFT_ERR_OTHER, "the name of %s in %s is too long", relative, folder);
    return WEFT_SUCCESS;
}
