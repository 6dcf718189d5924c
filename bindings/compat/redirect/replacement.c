/* Chooses the library of Weft's that takes the place of another MPI's. */
#include "redirect.h"

#include "util/dynamic_section.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

/* Gives NULL if there is no such file in the folder of `path`. */
static const char *file_beside(const char *path, const char *name)
{
    static char found[2 * PATH_MAX];
    snprintf(found, sizeof found, "%.*s%s", folder_length(path), path, name);
    return access(found, R_OK) == 0 ? found : NULL;
}

/* The installed files tell which libraries Weft has. The version after the soname is left out. */
static const char *find_provided(const char *name)
{
    const char *file = basename(name), *suffix = strstr(file, ".so."), *found = NULL;
    if (!suffix)
        return NULL;
    suffix += strlen(".so.");
    int length = (int)(suffix + strcspn(suffix, ".") - file);
    for (const mpi_abi *abi = mpi_abis; abi < mpi_abis + ABI_COUNT && !found; abi++) {
        char relative[2 * NAME_MAX];
        snprintf(relative, sizeof relative, "%s/%.*s", abi->name, length, file);
        found = file_beside(module_path, relative);
    }
    return found;
}

bool is_provided(const char *name)
{
    return find_provided(name) != NULL;
}

bool is_ours(const struct link_map *library)
{
    return strncmp(library->l_name, module_path, (size_t)folder_length(module_path)) == 0 ||
           weft_is_linked_to(library, "libweft.so");
}

/* The file that the loader would take, without links, or NULL. The loader's cache is not asked. A
   later stage of la_objsearch could tell, but there the loader keeps the name of the other file. */
static const char *search(const char *name, struct link_map *user)
{
    static char candidate[2 * PATH_MAX], resolved[PATH_MAX];
    if (strchr(name, '/'))
        return realpath(name, resolved);
    Dl_serinfo sizes, *folders;
    if (dlinfo(user, RTLD_DI_SERINFOSIZE, &sizes) != 0 || !(folders = malloc(sizes.dls_size)))
        return NULL;
    *folders = sizes;
    const char *found = NULL;
    unsigned count = dlinfo(user, RTLD_DI_SERINFO, folders) == 0 ? folders->dls_cnt : 0;
    for (const Dl_serpath *each = folders->dls_serpath; count-- > 0 && !found; each++) {
        snprintf(candidate, sizeof candidate, "%s/%s", each->dls_name, name);
        found = realpath(candidate, resolved);
    }
    free(folders);
    return found;
}

static const char *c_library(const mpi_abi *abi)
{
    return file_beside(module_path, abi->library);
}

/* Which MPI a plain libmpi.so stands for, if the process or --abi has settled that. */
static const char *settled_c_library(void)
{
    if (loaded_mpi)
        return loaded_mpi->l_name;
    const char *chosen = getenv(ABI_VARIABLE);
    for (const mpi_abi *abi = mpi_abis; chosen && abi < mpi_abis + ABI_COUNT; abi++)
        if (strcmp(chosen, abi->name) == 0)
            return c_library(abi);
    return NULL;
}

/* check_object has made sure that nothing of an add-on is used, unless we provide it. The loader
   still needs some file for it, and gets the C library that it loads anyway. */
static const char *replace_soname(const char *name)
{
    const char *provided = find_provided(name);
    if (provided)
        return provided;
    const mpi_abi *found = abi_of_library(name);
    for (const mpi_abi *abi = mpi_abis; abi < mpi_abis + ABI_COUNT && !found; abi++)
        if (add_on_of_library(name) && library_is_called(name, abi->sonames))
            found = abi;
    return found ? c_library(found) : NULL;
}

static const char *find_replacement(const char *name, struct link_map *user)
{
    bool is_plain = strcmp(basename(name), "libmpi.so") == 0;
    if (!is_plain && !is_part_of_an_mpi(name))
        return NULL;
    const char *settled = is_plain ? settled_c_library() : NULL;
    if (settled)
        return settled;
    if (abi_of_library(name) == &mpi_abis[STANDARD_ABI]) {
        /* A program keeps the Weft that it was built with, as it does without a wrapper. */
        const char *file = search(name, user);
        if (file && file_beside(file, "libweft.so.1"))
            return NULL;
    } else if (library_is_called(name, "*.so")) {
        const char *file = search(name, user), *found = file ? replace_soname(file) : NULL;
        if (found)
            return found;
    }
    return replace_soname(name);
}

const char *replacement_for(const char *name, struct link_map *user)
{
    const char *found = find_replacement(name, user);
    return found ? found : name;
}
