/* redirect.so: named in LD_AUDIT, it has the dynamic loader take our library wherever a process
   asks for another MPI's. That beats any run path and covers dlopen, and unlike LD_PRELOAD it puts
   no symbol into a process that asks for none. See rtld-audit(7). */
#include "redirect.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *module_path, *program_path;
const struct link_map *loaded_mpi;

static bool is_launcher, has_started;
static struct link_map *latest_user;

unsigned la_version(unsigned version)
{
    static char program[PATH_MAX];
    Dl_info self;
    if (!dladdr(program, &self))
        return 0;
    module_path = self.dli_fname;
    program_path = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? program : "";
    is_launcher = is_launcher_or_mpi_tool(program_path);
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Each object's cookie is its link map. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    if (stage != LA_SER_ORIG || is_launcher)
        return (char *)name;
    latest_user = (struct link_map *)*cookie;
    return (char *)replacement_for(name, latest_user);
}

/* A program may search for libraries that it never loads, so only this call refuses any. */
unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie)
{
    (void)space, (void)cookie;
    if (!is_launcher)
        check_object(object, latest_user);
    if (!has_started)
        reserve_static_tls(object);
    return 0;
}

unsigned la_objclose(uintptr_t *cookie)
{
    if ((struct link_map *)*cookie == loaded_mpi)
        loaded_mpi = NULL;
    return 0;
}

/* The program has a C library of its own, which shares only the strings of the environment. */
static bool leave_environment(void)
{
    char *list = getenv("LD_AUDIT"), *entry = list ? strstr(list, module_path) : NULL;
    if (!entry)
        return false;
    const char *rest = entry + strlen(module_path);
    rest += *rest == ':';
    memmove(entry, rest, strlen(rest) + 1);
    return true;
}

void la_activity(uintptr_t *cookie, unsigned activity)
{
    (void)cookie;
    if (activity != LA_ACT_CONSISTENT || has_started)
        return;
    has_started = true;
    if (is_launcher)
        leave_environment();
    else if (library_is_called(program_path, "valgrind?(.bin)") && leave_environment())
        restart_for_valgrind(getenv("LD_AUDIT"));
}
