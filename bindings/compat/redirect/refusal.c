/* Ends a process that cannot run on Weft. A failed dlopen would not do: an interpreter may catch
   that error and go on without MPI, as a job of its own. */
#include "redirect.h"

#include "util/dynamic_section.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126 };

/* One write, so that the lines of several ranks do not mix. */
__attribute__((format(printf, 1, 2))) _Noreturn static void refuse(const char *format, ...)
{
    static char reason[3 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, REFUSAL_START "%s\": %s\n", program_invocation_name, reason);
    _exit(STATUS_CANNOT_RUN);
}

static const char *title_of(const struct link_map *object)
{
    return object && *object->l_name ? object->l_name : "the program";
}

/* Undefined symbols come before the first one that the GNU hash table holds. The older table gives
   the number of all symbols. Either number is its table's second word. */
static const char *find_undefined(const struct link_map *object, const char *pattern)
{
    const ElfW(Sym) *symbols = weft_dynamic_table(object, DT_SYMTAB);
    const uint32_t *table = weft_dynamic_table(object, DT_GNU_HASH);
    table = table ? table : weft_dynamic_table(object, DT_HASH);
    for (uint32_t i = 0; symbols && table && i < table[1]; i++) {
        const char *name = weft_dynamic_string(object, symbols[i].st_name);
        if (symbols[i].st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbols[i].st_info) != STB_WEAK &&
            library_is_called(name, pattern))
            return name;
    }
    return NULL;
}

/* An add-on may be linked in vain: Intel MPI's mpicc links the Fortran library to C programs. */
static void check_need(const struct link_map *user, const char *name)
{
    const char *what = irreplaceable_library(name);
    if (what)
        refuse("%s needs %s, %s; build it again with Weft", title_of(user), name, what);
    const add_on *kind = is_provided(name) ? NULL : add_on_of_library(name);
    const char *symbol = kind ? find_undefined(user, kind->symbols) : NULL;
    if (symbol)
        refuse("%s needs %s, %s, for %s; build it again with Weft", title_of(user), name,
               kind->title, symbol);
}

/* It was opened under a name that does not show its ABI, or Weft lacks a library with that ABI. */
_Noreturn static void refuse_unreplaced(const struct link_map *library, const struct link_map *user)
{
    const char *soname = weft_soname(library);
    const mpi_abi *abi = abi_of_library(soname);
    if (abi && (is_provided(soname) || abi == &mpi_abis[STANDARD_ABI]))
        refuse("%s loads another MPI from %s; load it as %s, or as libmpi.so with --abi %s",
               title_of(user), library->l_name, soname, abi->name);
    refuse("%s needs %s, a library of another MPI that %s; build it again with Weft",
           title_of(user), library->l_name,
           abi ? "a Weft configured with --disable-compat cannot replace" : "Weft cannot replace");
}

static void check_single_abi(const struct link_map *library, const struct link_map *user)
{
    static char first_user[PATH_MAX];
    const mpi_abi *abi = abi_of_library(weft_soname(library));
    if (abi && !loaded_mpi) {
        loaded_mpi = library;
        snprintf(first_user, sizeof first_user, "%s", title_of(user));
    }
    const mpi_abi *first = abi ? abi_of_library(weft_soname(loaded_mpi)) : NULL;
    if (abi != first)
        refuse("%s needs %s (%s), but %s needs %s (%s), and MPIs cannot be mixed; build both with "
               "the same MPI",
               title_of(user), abi->title, weft_soname(library), first_user, first->title,
               weft_soname(loaded_mpi));
}

void check_object(const struct link_map *object, const struct link_map *user)
{
    if (is_part_of_an_mpi(weft_soname(object))) {
        if (!is_ours(object))
            refuse_unreplaced(object, user);
        check_single_abi(object, user);
    }
    const char *name;
    WEFT_FOR_EACH_NEEDED (name, object)
        if (is_part_of_an_mpi(name))
            check_need(object, name);
}
