/* The names of other MPIs' libraries and tools. */
#include "libraries.h"

#include <fnmatch.h>
#include <string.h>

const mpi_abi mpi_abis[ABI_COUNT] = {
    [STANDARD_ABI] = {"standard", "the standard ABI", "../libmpi_abi.so.1", "*_abi.so*"},
    [MPICH_ABI] = {"mpich", "MPICH's ABI", "mpich/libmpi.so.12", "*.so.12?(.*)"},
    [OPEN_MPI_ABI] = {"openmpi", "Open MPI's ABI", "openmpi/libmpi.so.40", "*.so.40?(.*)"},
};

bool library_is_called(const char *path, const char *name)
{
    return fnmatch(name, basename(path), FNM_EXTMATCH) == 0;
}

const mpi_abi *abi_of_library(const char *path)
{
    static const char *const names[ABI_COUNT] = {
        [STANDARD_ABI] = "libmpi_abi.so?(.1|.1.*)",
        [MPICH_ABI] = "@(libmpi.so.12?(.*)|libmpich.so?(.12|.12.*))",
        [OPEN_MPI_ABI] = "libmpi.so.40?(.*)",
    };
    for (int abi = 0; abi < ABI_COUNT; abi++)
        if (library_is_called(path, names[abi]))
            return &mpi_abis[abi];
    return NULL;
}

const add_on *add_on_of_library(const char *path)
{
    static const char fortran[] = "another MPI's Fortran library";
    static const add_on kinds[] = {
        {"libmpi_usempif08.so*", "*mpi_*f08*", fortran},
        {"libmpi_usempi*.so*", "?(p)mpi_sizeof_*", fortran},
        {"lib@(mpi?(ch)fort*|mpichf90|fmpich|mpi_mpifh|mpi_f77|mpi_f90).so*",
         "@(?(p)mpi_*_|__?(p)mpi_*_MOD_*)", fortran},
        {"lib@(mpi?(ch)cxx|mpi_cxx).so*", "_Z*([A-Z])@(3MPI|4PMPI)*",
         "another MPI's library of the removed C++ bindings"},
    };
    for (const add_on *each = kinds; each < kinds + sizeof kinds / sizeof *kinds; each++)
        if (library_is_called(path, each->names))
            return each;
    return NULL;
}

const char *irreplaceable_library(const char *path)
{
    static const char any_mpi[] = "lib@(mpi?(ch|_abi).so.*|mpi_ilp64.so*|mpi-+([0-9a-f]).so*|"
                                  "mpi?(ch)_@(cray|gnu|intel|ibm|aocc)*.so*)";
    if (library_is_called(path, "lib@(mpi_java|mpijava|oshmem).so*"))
        return "a library that uses another MPI's internals";
    if (library_is_called(path, any_mpi) && !abi_of_library(path))
        return "an MPI library with an ABI that Weft does not offer";
    return NULL;
}

/* Every library of every process comes here, so the patterns are tried last. */
bool is_part_of_an_mpi(const char *path)
{
    const char *name = basename(path);
    return (strstr(name, "mpi") || strstr(name, "oshmem")) &&
           (abi_of_library(name) || add_on_of_library(name) || irreplaceable_library(name));
}

bool is_launcher_or_mpi_tool(const char *path)
{
    return library_is_called(path, "@(mpi@(exec|run)?(.*|_rsh)|orte@(run|d)|prte?(run|d)|prun|"
                                   "hydra_*proxy|srun|salloc|sbatch|qsub|bsub|aprun|jsrun|"
                                   "@(ompi|oshmem|impi)_info|mpichversion|mpivars)");
}
