/* The names under which programs ask for an MPI library. */
#include "libraries.h"

#include <fnmatch.h>
#include <string.h>

const mpi_abi mpi_abis[ABI_COUNT] = {
    [STANDARD_ABI] = {"standard", "the standard ABI", "../libmpi_abi.so.1"},
    [MPICH_ABI] = {"mpich", "MPICH's ABI", "mpich/libmpi.so.12"},
    [OPEN_MPI_ABI] = {"openmpi", "Open MPI's ABI", "openmpi/libmpi.so.40"},
};

/* `name` is a shell's extended pattern. */
bool library_is_called(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return fnmatch(name, slash ? slash + 1 : path, FNM_EXTMATCH) == 0;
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

static const char *add_on_title(const char *path)
{
    static const char *const kinds[][2] = {
        {"lib@(mpi?(ch)fort*|mpichf90|fmpich|mpi_mpifh|mpi_usempi*|mpi_f77|mpi_f90).so*",
         "another MPI's Fortran library"},
        {"lib@(mpi?(ch)cxx|mpi_cxx).so*", "another MPI's library of the removed C++ bindings"},
    };
    for (size_t row = 0; row < sizeof kinds / sizeof *kinds; row++)
        if (library_is_called(path, kinds[row][0]))
            return kinds[row][1];
    return NULL;
}

bool is_add_on(const char *path)
{
    return add_on_title(path) != NULL;
}

const char *irreplaceable_library(const char *path)
{
    static const char any_mpi[] = "lib@(mpi?(ch|_abi).so.*|mpi_ilp64.so*|mpi-+([0-9a-f]).so*|"
                                  "mpi?(ch)_@(cray|gnu|intel|ibm|aocc)*.so*)";
    if (library_is_called(path, "lib@(mpi_java|mpijava|oshmem).so*"))
        return "a library that uses another MPI's insides";
    if (library_is_called(path, any_mpi) && !abi_of_library(path))
        return "an MPI library with an ABI that Weft does not offer";
    return add_on_title(path);
}
