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
    const char *rank_by, *cpu_set, *rank_file;
    strings rank_slots;                      /* each rank's slot list, from the rank file */
    const char *out_pattern, *error_pattern; /* name the ranks' files, or are NULL */
    bool copy_output;                        /* what goes to those files comes to us too */
    bool holds_ranks;                        /* in MPI_Init, for a debugger */
    bool tag_output, timestamp_output, merge_output;
    bool report_bindings, display_map, display_allocation, counts_hwthreads, explain;
} command_line;

extern command_line options;

/* Exits after a mistake, --help and --version. */
void options_parse(char **argv);

/* For settings.c and argument_file.c: the effects of -x and --mca. */
void options_export(strings *environment, const char *assignment);
void options_set_parameter(const char *name, const char *value);

/* argument_file.c: the lines of an appfile or configfile as arguments, with colons between them. */
char **app_file_read(const char *path);

/* argument_file.c: applies the tune files in a list with commas. */
void tune_files_read(char *paths);

/* settings.c: fills unset options from the parameters of Open MPI's that mean the same. */
void settings_adopt(void);

/* job/output_files.c: the lists that --output and --output-filename take. */
void output_parse_list(char *list);
void output_parse_folder(char *folder_and_modifiers);

/* The ranks of a list of programs. */
int programs_size(const program *programs);

#endif
