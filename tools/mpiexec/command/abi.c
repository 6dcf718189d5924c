/* Has redirect.so give our MPI to whatever a rank loads, and refuses before the start what is known
   not to run. */
#include "abi.h"

#include "compat/libraries.h"
#include "linkage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Enough thread-local storage for most programs' libraries. redirect.so raises it for the rest. */
#define STATIC_TLS_RESERVE STATIC_TLS_TUNABLE "4096"

/* What a program's libraries tell. The strings are a linkage's. */
typedef struct need {
    const mpi_abi *abi;
    const char *library; /* that shows the ABI */
    bool finds_weft;     /* that library is ours already */
    int parts;           /* how many libraries of any MPI it needs */
} need;

static bool replaces_nothing(void)
{
    return options.abi && strcasecmp(options.abi, "none") == 0;
}

static const mpi_abi *abi_of_option(void)
{
    if (!options.abi)
        return NULL;
    for (const mpi_abi *abi = mpi_abis; abi < mpi_abis + ABI_COUNT; abi++)
        if (strcasecmp(options.abi, abi->name) == 0)
            return abi;
    die(STATUS_USAGE,
        "--abi is \"%s\", and must be mpich (also for Intel MPI and MVAPICH), "
        "openmpi, standard or none",
        options.abi);
}

/* Each of our MPI libraries finds the core by a path that starts with its own folder. That there
   is a core proves nothing, as LD_LIBRARY_PATH may put another MPI under our Fortran library. */
static bool is_ours(const linkage *linked, const char *path)
{
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < linked->libraries.count; i++)
        if (library_is_called(linked->libraries.items[i], "libweft.so*"))
            return strncmp(linked->paths.items[i], path, (size_t)(slash + 1 - path)) == 0;
    return false;
}

static need find_need(const linkage *linked)
{
    need found = {0};
    for (size_t i = 0; i < linked->libraries.count; i++) {
        const char *name = linked->libraries.items[i];
        const mpi_abi *abi = abi_of_library(name);
        if (abi && !found.abi)
            found = (need){abi, name, is_ours(linked, linked->paths.items[i]), found.parts};
        found.parts += is_part_of_an_mpi(name);
    }
    return found;
}

static bool is_native(need found)
{
    return found.finds_weft && found.parts == 1;
}

static const char *value_for(const program *reader, const char *name)
{
    const char *value = getenv(name);
    const strings lists[] = {options.environment, reader->environment};
    for (const strings *list = lists; list < lists + COUNT_OF(lists); list++)
        for (size_t i = 0; i < list->count; i++)
            if (strncmp(list->items[i], name, strlen(name)) == 0 &&
                list->items[i][strlen(name)] == '=')
                value = list->items[i] + strlen(name) + 1;
    return value ? value : "";
}

static void prepend(program *supplied, const char *prefix, const char *name, const char *item)
{
    const char *others = value_for(supplied, name);
    if (!strstr(others, item))
        strings_add(&supplied->environment,
                    formatted("%s%s=%s%s%s", prefix, name, item, *others ? ":" : "", others));
}

static char *find_redirection(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        die(STATUS_FAILED, "cannot find mpiexec's own file: %m");
    *strrchr(self, '/') = '\0';
    char *path = formatted("%s/" WEFT_BIN_TO_LIB "/weft-abi/redirect.so", self);
    free(self);
    return path;
}

/* The functions below give the reason for a refusal, or NULL. */
static char *redirect(program *supplied, need found, const mpi_abi *chosen)
{
    static char *module;
    if (!module)
        module = find_redirection();
    bool is_required = (found.parts > 0 || chosen) && !is_native(found);
    if (access(module, R_OK) != 0) /* as in a build tree */
        return is_required ? formatted("%s is missing; is this Weft not installed?", module) : NULL;
    if (strchr(module, ':'))
        return is_native(found) ? NULL
                                : formatted("LD_AUDIT cannot name %s, as it has a colon", module);
    /* An audit module slows the start, so libweft sets these for a native program's children. */
    const char *prefix = is_native(found) ? "WEFT_MPIEXEC_CHILD_" : "";
    prepend(supplied, prefix, "LD_AUDIT", module);
    prepend(supplied, prefix, "GLIBC_TUNABLES", STATIC_TLS_RESERVE);
    if (chosen)
        strings_add(&supplied->environment, formatted(ABI_VARIABLE "=%s", chosen->name));
    return NULL;
}

/* Without this, a job could fail hours later, at the first call of a missing function. */
static char *check_with_redirection(const program *supplied)
{
    linkage linked = linkage_of(supplied, true);
    char *reason = linked.refusal ? formatted("%s", linked.refusal) : NULL;
    for (size_t i = 0; i < linked.missing.count && !reason; i++)
        if (library_is_called(linked.missing.items[i],
                              "@(?(P|Q|O|I_)MPI*|?(p|o)mpi?(x)_*|opal_*|__?(p)mpi_*_MOD_*|"
                              "_Z*([A-Z])@(3MPI|4PMPI)*)"))
            reason = formatted("%s needs %s, which Weft's libraries do not have; build it again "
                               "with Weft",
                               linked.users.items[i], linked.missing.items[i]);
    linkage_free(&linked);
    return reason;
}

static void explain(const program *supplied, need found)
{
    const char *name = supplied->argv[0];
    if (found.finds_weft)
        fprintf(stderr, "mpiexec: abi: %s is linked to Weft, with %s\n", name, found.abi->title);
    else if (found.abi)
        fprintf(stderr, "mpiexec: abi: %s needs %s, and gets Weft with %s\n", name, found.library,
                found.abi->title);
    else
        fprintf(stderr,
                "mpiexec: abi: %s is linked to no MPI, and gets Weft in place of any that it "
                "loads or runs\n",
                name);
}

static char *supply(program *supplied, const linkage *linked)
{
    const mpi_abi *chosen = abi_of_option();
    need found = find_need(linked);
    if (chosen && found.abi && found.abi != chosen && !found.finds_weft)
        return formatted("--abi is %s, but it needs %s, which has %s", chosen->name, found.library,
                         found.abi->title);
    char *reason = redirect(supplied, found, chosen);
    if (!reason && found.parts > 0 && !is_native(found))
        reason = check_with_redirection(supplied);
    if (!reason && options.explain)
        explain(supplied, found);
    return reason;
}

static bool is_left_alone(const program *supplied)
{
    char *file = realpath(supplied->path, NULL);
    bool is_tool = file && is_launcher_or_mpi_tool(file);
    free(file);
    return is_tool || replaces_nothing();
}

int abi_supply(program *supplied, char **error)
{
    if (is_left_alone(supplied))
        return 0;
    linkage linked = linkage_of(supplied, false);
    char *reason = supply(supplied, &linked);
    linkage_free(&linked);
    if (!reason)
        return 0;
    *error = formatted("cannot run \"%s\": %s", supplied->argv[0], reason);
    free(reason);
    return STATUS_CANNOT_RUN;
}
