/* The command line. */
#ifndef WEFT_MPIEXEC_OPTIONS_H
#define WEFT_MPIEXEC_OPTIONS_H

#include "../base/support.h"

/* What stands between two colons. */
typedef struct program {
    char **argv;
    int ranks;                 /* 0 until it is known */
    const char *folder;        /* to run in, or NULL */
    const char *search;        /* folders to search before PATH, or NULL */
    strings environment;       /* NAME=VALUE, applied after those of the whole job */
    strings hosts, host_files; /* as they were typed */
    char *path;                /* the file to run, once it is found */
    struct program *next;
} program;

typedef struct command_line {
    program *programs;
    strings environment; /* NAME=VALUE for every rank, parameters included */
    const char *bind_to, *map_by, *launcher, *abi;
    int ranks_per_node; /* or 0 */
    int universe_size;  /* or 0 */
    int input_rank;     /* or -1 */
    double timeout;     /* or 0 */
    double grace;       /* from a SIGTERM to mpiexec until SIGKILL */
    double output_wait; /* from the last rank's end, for those that hold its output */
    bool tag_output, report_bindings, explain;
} command_line;

extern command_line options;

/* Exits after a mistake, --help and --version. */
void options_parse(char **argv);

/* The ranks of a list of programs. */
int programs_size(const program *programs);

#endif
