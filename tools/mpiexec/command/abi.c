/* Finds out which MPI a program was made for, and has redirect.so give it ours. */
#include "abi.h"

#include "compat/libraries.h"
#include "linkage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* What a program's libraries tell. The strings are a linkage's. */
typedef struct need {
    const mpi_abi *abi;
    const char *library; /* that shows the ABI */
    const char *add_on;  /* the first */
    bool finds_weft;     /* that library is ours already */
} need;

static const mpi_abi *abi_of_option(void)
{
    if (!options.abi)
        return NULL;
    for (const mpi_abi *abi = mpi_abis; abi < mpi_abis + ABI_COUNT; abi++)
        if (strcasecmp(options.abi, abi->name) == 0)
            return abi;
    die(STATUS_USAGE,
        "--abi is \"%s\", and must be mpich (also for Intel MPI and MVAPICH), "
        "openmpi or standard",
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

/* The functions below give the reason for a refusal, or NULL. */
static char *refuse_library(const char *name)
{
    return formatted("it needs %s, %s; build it again with Weft", name,
                     irreplaceable_library(name));
}

static char *find_need(const linkage *linked, need *found)
{
    for (size_t i = 0; i < linked->libraries.count; i++) {
        const char *name = linked->libraries.items[i];
        const mpi_abi *abi = abi_of_library(name);
        if (is_add_on(name))
            found->add_on = found->add_on ? found->add_on : name;
        else if (irreplaceable_library(name))
            return refuse_library(name);
        if (abi && found->abi && abi != found->abi)
            return formatted("it needs both %s (%s) and %s (%s), and MPIs cannot be mixed",
                             found->abi->title, found->library, abi->title, name);
        if (abi && (!found->abi || found->finds_weft))
            *found = (need){abi, name, found->add_on, is_ours(linked, linked->paths.items[i])};
    }
    return found->add_on && (!found->abi || found->finds_weft) ? refuse_library(found->add_on)
                                                               : NULL;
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

static void prepend(program *supplied, const char *name, const char *item)
{
    const char *others = value_for(supplied, name);
    if (!strstr(others, item))
        strings_add(&supplied->environment,
                    formatted("%s=%s%s%s", name, item, *others ? ":" : "", others));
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

static char *redirect(program *supplied, const mpi_abi *abi)
{
    static char *module;
    if (!module)
        module = find_redirection();
    if (access(module, R_OK) != 0)
        return formatted("%s takes %s, which is missing; is this Weft not installed, or was it "
                         "configured with --disable-compat?",
                         abi->title, module);
    if (strchr(module, ':'))
        return formatted("LD_AUDIT cannot name %s, as it has a colon", module);
    prepend(supplied, "LD_AUDIT", module);
    /* Under LD_AUDIT, the loader lays out thread-local storage before it knows the libraries. */
    prepend(supplied, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=32768");
    strings_add(&supplied->environment, formatted(ABI_VARIABLE "=%s", abi->name));
    return NULL;
}

/* Otherwise a job could fail hours later, at the first call of such a function. */
static char *check_symbols(program *supplied, need found)
{
    if (found.add_on)
        strings_add(&supplied->environment, UNUSED_ADD_ONS_VARIABLE "=1");
    linkage linked = linkage_of(supplied, true);
    char *reason = NULL;
    for (size_t i = 0; i < linked.missing.count && !reason; i++) {
        const char *symbol = linked.missing.items[i];
        if (found.add_on && strcasestr(symbol, "mpi") && !library_is_called(symbol, "?(P)MPIX_*"))
            reason = refuse_library(found.add_on);
        else if (library_is_called(symbol, "@(?(P|Q|O|I_)MPI*|?(p|o)mpi_*|opal_*)"))
            reason = formatted("it needs %s, which Weft's library with %s does not have", symbol,
                               found.abi->title);
    }
    linkage_free(&linked);
    return reason;
}

static void explain(const program *supplied, need found, const mpi_abi *abi)
{
    const char *name = supplied->argv[0];
    if (found.finds_weft)
        fprintf(stderr, "mpiexec: abi: %s is linked to Weft, with %s\n", name, found.abi->title);
    else if (found.abi)
        fprintf(stderr, "mpiexec: abi: %s needs %s, and gets Weft with %s\n", name, found.library,
                abi->title);
    else if (abi)
        fprintf(stderr, "mpiexec: abi: %s gets Weft with %s, by --abi\n", name, abi->title);
    else
        fprintf(stderr,
                "mpiexec: abi: %s is linked to no MPI; if it loads another MPI later, "
                "give --abi\n",
                name);
}

static char *supply(program *supplied, const linkage *linked)
{
    const mpi_abi *chosen = abi_of_option();
    need found = {0};
    char *reason = find_need(linked, &found);
    if (reason)
        return reason;
    if (chosen && found.abi && found.abi != chosen && !found.finds_weft)
        return formatted("--abi is %s, but it needs %s, which has %s", chosen->name, found.library,
                         found.abi->title);
    const mpi_abi *abi = found.abi ? found.abi : chosen;
    if (abi && !found.finds_weft) {
        reason = redirect(supplied, abi);
        if (!reason && found.abi)
            reason = check_symbols(supplied, found);
    }
    if (!reason && options.explain)
        explain(supplied, found, abi);
    return reason;
}

int abi_supply(program *supplied, char **error)
{
    linkage linked = linkage_of(supplied, false);
    char *reason = supply(supplied, &linked);
    linkage_free(&linked);
    if (!reason)
        return 0;
    *error = formatted("cannot run \"%s\": %s", supplied->argv[0], reason);
    free(reason);
    return STATUS_CANNOT_RUN;
}
