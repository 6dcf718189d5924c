/* The names of other MPIs' libraries and tools. mpiexec and redirect.so both read them. */
#ifndef WEFT_COMPAT_LIBRARIES_H
#define WEFT_COMPAT_LIBRARIES_H

#include <stdbool.h>

typedef struct mpi_abi {
    const char *name;    /* for --abi, and of its folder beside redirect.so */
    const char *title;   /* for messages */
    const char *library; /* ours, from the folder of redirect.so */
    const char *sonames; /* a pattern that all the libraries of such an MPI match */
} mpi_abi;

enum { STANDARD_ABI, MPICH_ABI, OPEN_MPI_ABI, ABI_COUNT };
extern const mpi_abi mpi_abis[ABI_COUNT];

/* Tells redirect.so the name of the ABI that plain libmpi.so stands for. */
#define ABI_VARIABLE "WEFT_MPIEXEC_ABI"

/* How redirect.so starts a refusal. The program's name, a quote, a colon and the reason follow. */
#define REFUSAL_START "weft: cannot run \""

/* The loader's reserve of static thread-local storage; see redirect/restart.c. */
#define STATIC_TLS_TUNABLE "glibc.rtld.optional_static_tls="

/* A library that adds another language's bindings to an MPI's C library. */
typedef struct add_on {
    const char *names, *symbols; /* patterns */
    const char *title;
} add_on;

/* These take a file's name or path, and give NULL for any other library. The first knows the C
   libraries whose ABI we offer. The last says what a library is that we can never replace. */
const mpi_abi *abi_of_library(const char *path);
const add_on *add_on_of_library(const char *path);
const char *irreplaceable_library(const char *path);

/* Whether any of those three knows it. */
bool is_part_of_an_mpi(const char *path);

/* Whether a program starts jobs of its own, or describes its own MPI. Nothing is replaced in it, or
   in what it starts. */
bool is_launcher_or_mpi_tool(const char *path);

/* `name` is a shell's extended pattern. */
bool library_is_called(const char *path, const char *name);

#endif
