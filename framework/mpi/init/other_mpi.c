/* A program that is linked to Weft starts without mpiexec's audit module, which would slow its
   start. So the library itself looks for a second MPI, and passes the module on to children. */
#include "mpi/init/other_mpi.h"

#include "util/dynamic_section.h"
#include "util/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/error.h>

static bool is_unaudited_rank;

static bool adopt_variable(const char *name, const char *source)
{
    const char *value = secure_getenv(source);
    return value && setenv(name, value, true) == 0 && unsetenv(source) == 0;
}

/* The loader has read these variables by now, so they affect only what this process executes. */
__attribute__((constructor)) static void export_audit_module(void)
{
    is_unaudited_rank = adopt_variable("LD_AUDIT", "WEFT_MPIEXEC_CHILD_LD_AUDIT");
    adopt_variable("GLIBC_TUNABLES", "WEFT_MPIEXEC_CHILD_GLIBC_TUNABLES");
}

static bool is_mpi(const struct link_map *object)
{
    return strstr(object->l_name, "libmpi") &&
           fnmatch("libmpi?(ch|_abi).so.*", weft_soname(object), FNM_EXTMATCH) == 0;
}

/* Skips the first of Weft's own, since a program's calls all reach that one. */
static const struct link_map *find_second_mpi(void)
{
    bool has_ours = false;
    for (const struct link_map *each = _r_debug.r_map; each; each = each->l_next) {
        if (!is_mpi(each))
            continue;
        if (has_ours || !weft_is_linked_to(each, "libweft.so"))
            return each;
        has_ours = true;
    }
    return NULL;
}

static int describe(const struct link_map *other)
{
    const struct link_map *user = _r_debug.r_map;
    while (user && !weft_is_linked_to(user, weft_soname(other)))
        user = user->l_next;
    return weft_error(WEFT_ERR_OTHER,
                      "%s needs a second MPI library, %s, and MPIs cannot be mixed; build it and "
                      "the rest of the program with the same MPI",
                      user && *user->l_name ? user->l_name : program_invocation_name,
                      other->l_name);
}

/* As a callback of dl_iterate_phdr, it runs while no other thread can change the loader's list. */
static int search(struct dl_phdr_info *first, size_t size, void *found)
{
    (void)first, (void)size;
    const struct link_map *other = *(const struct link_map **)found = find_second_mpi();
    if (other)
        describe(other);
    return true;
}

int weft_require_single_mpi(void)
{
    const struct link_map *other = NULL;
    dl_iterate_phdr(search, &other);
    return other ? WEFT_ERR_OTHER : WEFT_SUCCESS;
}

/* An MPI that the program has loaded with dlopen and started has run as a job of its own. */
static void refuse_separate_job(void)
{
    const struct link_map *other = NULL;
    dl_iterate_phdr(search, &other);
    void *library = other ? dlopen(other->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int (*initialized)(int *) = library ? dlsym(library, "PMPI_Initialized") : NULL, flag = false;
    if (!initialized || initialized(&flag) != 0 || !flag)
        return;
    weft_say("%s", weft_message());
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

__attribute__((destructor)) static void check_at_exit(void)
{
    if (is_unaudited_rank)
        refuse_separate_job();
}
