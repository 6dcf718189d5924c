/* The table of options, which drives both the parser and --help. */
#include "options.h"

#include "util/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

command_line options = {.grace = 30, .output_wait = 30};
static program *current;
static const char *app_file;
static strings tune_files;
static bool is_in_app_file;

typedef struct option {
    const char *names;  /* the first is shown, and all work with one dash or two */
    const char *values; /* a word for each argument; one in brackets is optional, after = */
    void (*apply)(char **values);
    bool *flag;        /* is set, where there is no `apply` */
    const char **text; /* takes the value, likewise */
    const char *help;  /* NULL for what is accepted for the sake of other launchers' users */
} option;

static void add_variable(strings *list, const char *name, const char *value)
{
    if (!*name || strchr(name, '='))
        die(STATUS_USAGE, "\"%s\" is not the name of an environment variable", name);
    strings_add(list, formatted("%s=%s", name, value));
}

void options_set_parameter(const char *name, const char *value)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (end == name || *end)
        die(STATUS_USAGE,
            "--mca takes a name and a value, as in --mca btl self,sm; \"%s\" is no name", name);
    strings_add(&options.environment, formatted("WEFT_MPIEXEC_MCA_%s=%s", name, value));
}

static void set_parameter(char **values)
{
    options_set_parameter(values[0], values[1]);
}

static void explain(char **values)
{
    (void)values;
    options_set_parameter("explain", "1");
    options.explain = true;
}

static void check(char **values)
{
    (void)values;
    options_set_parameter("check", "1");
}

/* A relative name starts from our folder, whichever the ranks run in. */
static void profile(char **values)
{
    const char *file = values[0], *ending = file ? strrchr(file, '.') : NULL;
    if (file && (!ending || weft_word_find(".html,.json", ending) < 0))
        die(STATUS_USAGE, "--profile=%s: the file's name must end in .html or .json", file);
    char *path = file ? absolute_path(file) : NULL;
    options_set_parameter("profile", path ? path : "table");
    free(path);
}

void options_export(strings *list, const char *assignment)
{
    const char *equals = strchr(assignment, '='), *value = getenv(assignment);
    if (equals == assignment || !*assignment)
        die(STATUS_USAGE, "-x takes NAME or NAME=VALUE, and \"%s\" has no name", assignment);
    if (equals)
        strings_add(list, assignment);
    else if (value)
        add_variable(list, assignment, value);
    else
        fprintf(stderr, "mpiexec: -x %s has no effect, as that variable is not set\n", assignment);
}

static void export_variable(char **values)
{
    bool is_for_all = current == options.programs && !is_in_app_file;
    options_export(is_for_all ? &options.environment : &current->environment, values[0]);
}

static void set_own_variable(char **values)
{
    add_variable(&current->environment, values[0], values[1]);
}

static void set_common_variable(char **values)
{
    add_variable(&options.environment, values[0], values[1]);
}

/* prterun reads these from its environment, and so does settings.c. */
static void set_prte_parameter(char **values)
{
    putenv(formatted("PRTE_MCA_%s=%s", values[0], values[1]));
}

static void set_pmix_parameter(char **values)
{
    putenv(formatted("PMIX_MCA_%s=%s", values[0], values[1]));
}

static void add_tune_files(char **values)
{
    strings_add(&tune_files, values[0]);
}

static void set_one_per_node(char **values)
{
    (void)values;
    options.ranks_per_node = 1;
}

static void set_ranks_per_socket(char **values)
{
    options.map_by = formatted("ppr:%d:package", parse_count(values[0], "--npersocket"));
}

static void set_output(char **values)
{
    output_parse_list(values[0]);
}

static void set_output_folder(char **values)
{
    output_parse_folder(values[0]);
}

static void set_display(char **values)
{
    for (char *item; (item = strsep(values, ","));) {
        item[strcspn(item, ":")] = '\0';
        if (weft_word_find("map,map-devel", item) >= 0)
            options.display_map = true;
        else if (weft_word_find("bind,binding,bindings", item) >= 0)
            options.report_bindings = true;
        else if (weft_word_find("alloc,allocation", item) >= 0)
            options.display_allocation = true;
        else
            die(STATUS_USAGE, "--display takes map, bindings and allocation, but not \"%s\"", item);
    }
}

static void set_ranks(char **values)
{
    current->ranks = parse_count(values[0], "the number of ranks (-n)");
}

static void set_ranks_per_node(char **values)
{
    options.ranks_per_node = parse_count(values[0], "the number of ranks a host (-ppn)");
}

static void set_folder(char **values)
{
    current->folder = values[0];
}

static void set_search(char **values)
{
    current->search = values[0];
}

static void add_hosts(char **values)
{
    strings_add(&current->hosts, values[0]);
}

static void add_host_file(char **values)
{
    strings_add(&current->host_files, values[0]);
}

static void set_input(char **values)
{
    if (weft_word_find("none", values[0]) == 0)
        options.input_rank = -1;
    else if (strcmp(values[0], "0") == 0)
        options.input_rank = 0;
    else
        options.input_rank = parse_count(values[0], "--stdin, unless it is 0 or none,");
}

static double parse_seconds(const char *text, const char *what)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= 1e9))
        die(STATUS_USAGE, "%s is \"%s\", and must be a number of seconds, or 0 for none", what,
            text);
    return seconds;
}

static void set_timeout(char **values)
{
    options.timeout = parse_seconds(values[0], "--timeout");
}

static void set_grace(char **values)
{
    options.grace = parse_seconds(values[0], "--grace");
}

static void set_output_wait(char **values)
{
    options.output_wait = parse_seconds(values[0], "--output-wait");
}

_Noreturn static void leave_after_printing(void)
{
    if (fflush(stdout) != 0)
        die(STATUS_FAILED, "cannot write to standard output: %m");
    exit(0);
}

static void show_version(char **values)
{
    (void)values;
    puts("mpiexec (Weft) " PACKAGE_VERSION);
    leave_after_printing();
}

static void show_help(char **values);

static const option table[] = {
    {"n,np,c", "N", set_ranks, .help = "run N ranks of this program"},
    {"wdir,wd", "FOLDER", set_folder, .help = "run this program in FOLDER"},
    {"path", "FOLDERS", set_search, .help = "look for this program there, before the PATH"},
    {"x", "NAME[=VALUE]", export_variable, .help = "give the ranks an environment variable"},
    {"env", "NAME VALUE", set_own_variable, .help = "give one to this program alone"},
    {"genv", "NAME VALUE", set_common_variable, .help = "give one to every program"},
    {"mca,gmca,omca", "NAME VALUE", set_parameter, .help = "set a parameter; weft-info lists them"},
    {"tune", "FILE,...", add_tune_files, .help = "read --mca and -x options from files"},
    {"prtemca", "NAME VALUE", set_prte_parameter, .help = "set a parameter of prterun's"},
    {"app,configfile", "FILE", .text = &app_file, .help = "run the programs on this file's lines"},
    {"explain", "", explain, .help = "show which components were chosen, and why"},
    {"abi", "NAME", .text = &options.abi,
     .help = "mpich, openmpi or standard: the ABI of plain libmpi.so; or none"},
    {"check", "", check, .help = "end the job at mistakes that would pass by luck"},
    {"profile", "[=FILE]", profile, .help = "end with a profile; FILE ends in .html or .json"},
    {"bind-to,bindto", "LEVEL", .text = &options.bind_to,
     .help = "none, hwthread, core, l3cache, numa or package"},
    {"map-by,mapby", "LEVEL[:PE=N]", .text = &options.map_by,
     .help = "place ranks by LEVEL, or ppr:N:LEVEL, with N cores each"},
    {"rank-by,rankby", "LEVEL", .text = &options.rank_by,
     .help = "number the placed ranks round-robin over LEVEL"},
    {"rankfile,rf", "FILE", .text = &options.rank_file, .help = "give each rank's host and cores"},
    {"cpu-set,cpu-list", "CORES", .text = &options.cpu_set,
     .help = "use only these cores, as in 0-3,8"},
    {"npersocket", "N", set_ranks_per_socket, .help = "run N ranks on each package"},
    {"use-hwthread-cpus", "", .flag = &options.counts_hwthreads,
     .help = "lists of cores and PE count hardware threads"},
    {"display", "WHAT,...", set_display, .help = "show the map, bindings or allocation"},
    {"report-bindings", "", .flag = &options.report_bindings,
     .help = "show each rank's processors"},
    {"tag-output,prepend-rank,l", "", .flag = &options.tag_output,
     .help = "start each line with its rank"},
    {"timestamp-output", "", .flag = &options.timestamp_output,
     .help = "start each line with the time"},
    {"merge-stderr-to-stdout", "", .flag = &options.merge_output,
     .help = "send the ranks' errors to standard output"},
    {"output-filename,output-directory", "DIR", set_output_folder,
     .help = "also write each rank's output under DIR"},
    {"output", "WHAT,...", set_output, .help = "tag, timestamp, merge, dir=DIR or file=NAME"},
    {"outfile-pattern,outfile", "FILE", .text = &options.out_pattern,
     .help = "send output there; %r is the rank, %h the host"},
    {"errfile-pattern,errfile", "FILE", .text = &options.error_pattern,
     .help = "the same for standard error"},
    {"stdin", "RANK", set_input, .help = "who gets standard input: a rank (0), or none"},
    {"timeout", "SECONDS", set_timeout, .help = "end the job after this time, with status 124"},
    {"grace", "SECONDS", set_grace, .help = "the ranks' time to end after SIGTERM to mpiexec (30)"},
    {"output-wait", "SECONDS", set_output_wait,
     .help = "wait this long for output after the last rank (30)"},
    {"H,host,hosts", "HOST[:N],...", add_hosts, .help = "run on these hosts, N ranks on each"},
    {"hostfile,machinefile,f", "FILE", add_host_file, .help = "the same, with a host on each line"},
    {"ppn,N,npernode", "N", set_ranks_per_node, .help = "run N ranks on each host"},
    {"pernode", "", set_one_per_node, .help = "run one rank on each host"},
    {"launcher", "PROGRAM", .text = &options.launcher,
     .help = "the srun, prterun, orterun or Hydra to use"},
    {"help,h", "", show_help, .help = "show this text"},
    {"version,V", "", show_version, .help = "show Weft's version"},
    {"display-map,display-devel-map", "", .flag = &options.display_map},
    {"display-allocation", "", .flag = &options.display_allocation},
    {"pmixmca", "NAME VALUE", set_pmix_parameter, .help = NULL},
    /* The ranks inherit the whole environment, with its PATH and LD_LIBRARY_PATH, on every host. */
    {"prefix,envlist,genvlist", "VALUE", .help = NULL},
    {"allow-run-as-root,oversubscribe,envall,genvall,quiet,q", "", .help = NULL},
};

static void show_help(char **values)
{
    (void)values;
    puts("Usage: mpiexec [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM ...]\n"
         "Run an MPI job. Every option takes one dash or two.\n");
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        int length = (int)strcspn(row->names, ",");
        if (row->help) {
            int used = printf("  %s%.*s%s%s", length > 1 ? "--" : "-", length, row->names,
                              *row->values == '[' ? "" : " ", row->values);
            printf("%*s%s\n", 27 - used, "", row->help);
        }
    }
    puts("\nThe exit status is the first failure's: a rank's status, its abort code, or 128 + the\n"
         "signal that killed it. See mpiexec(1) for more.");
    leave_after_printing();
}

static const option *find_option(const char *argument, const char *name)
{
    weft_guess guess = {.typed = name};
    static char nearest[WEFT_WORD_BYTES];
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        char word[WEFT_WORD_BYTES];
        for (const char *names = row->names; weft_word_next(&names, word);) {
            if (strcmp(word, name) == 0)
                return row;
            weft_guess_offer(&guess, word);
            if (guess.nearest == word)
                guess.nearest = memcpy(nearest, word, sizeof word);
        }
    }
    if (strlen(name) > 2 && weft_guess_is_close(&guess))
        die(STATUS_USAGE, "there is no option %s. Did you mean --%s?", argument, guess.nearest);
    die(STATUS_USAGE, "there is no option %s; mpiexec --help lists them", argument);
}

/* Returns the argument after the option's own. */
static char **take_option(char **argv)
{
    char *argument = *argv++, *name = argument + (argument[1] == '-' ? 2 : 1);
    char *attached = strchr(name, '=');
    if (attached)
        *attached++ = '\0';
    const option *row = find_option(argument, name);
    int wanted = !*row->values ? 0 : strchr(row->values, ' ') ? 2 : 1;
    if (attached && wanted == 0)
        die(STATUS_USAGE, "%s takes no value", argument);
    char *values[2] = {attached};
    for (int i = attached != NULL; i < wanted && *row->values != '['; i++) {
        /* Hydra's -env and -genv also take NAME=VALUE as one argument. */
        if (i == 1 && strstr(row->names, "env") && (values[1] = strchr(values[0], '='))) {
            *values[1]++ = '\0';
            break;
        }
        if (!*argv)
            die(STATUS_USAGE, "%s must be followed by %s", argument, row->values);
        values[i] = *argv++;
    }
    if (row->apply)
        row->apply(values);
    if (row->flag)
        *row->flag = true;
    if (row->text)
        *row->text = values[0];
    return argv;
}

static char **take_options(char **argv)
{
    while (*argv && (*argv)[0] == '-' && strcmp(*argv, "--") != 0)
        argv = take_option(argv);
    return argv;
}

/* A line of an appfile that has only options, such as Hydra's -genv, joins the next line. */
static char **take_app_file(char **argv)
{
    if (app_file && !is_in_app_file) {
        if (*argv)
            die(STATUS_USAGE, "%s names the programs, so \"%s\" cannot follow it", app_file, *argv);
        is_in_app_file = true;
        argv = take_options(app_file_read(app_file));
    }
    while (is_in_app_file && *argv && strcmp(*argv, ":") == 0)
        argv = take_options(argv + 1);
    return argv;
}

/* Returns what follows the program's colon, or NULL if it is the last. */
static char **take_program(char **argv)
{
    argv = take_app_file(take_options(argv));
    if (*argv && strcmp(*argv, "--") == 0)
        argv++;
    if (!*argv || strcmp(*argv, ":") == 0)
        die(STATUS_USAGE, "no program to run%s; try mpiexec -n 4 ./program, or mpiexec --help",
            current == options.programs ? "" : " after a colon");
    current->argv = argv;
    while (*argv && strcmp(*argv, ":") != 0)
        argv++;
    if (!*argv)
        return NULL;
    *argv = NULL;
    return argv + 1;
}

static void read_seconds(const char *variable, double *seconds)
{
    const char *text = getenv(variable);
    if (text && *text)
        *seconds = parse_seconds(text, variable);
}

/* The command line beats the files. */
static void apply_tune_files(void)
{
    strings given = options.environment;
    options.environment = (strings){0};
    for (size_t i = 0; i < tune_files.count; i++)
        tune_files_read(tune_files.items[i]);
    for (size_t i = 0; i < given.count; i++)
        strings_add(&options.environment, given.items[i]);
    free(given.items);
}

void options_parse(char **argv)
{
    read_seconds("MPIEXEC_TIMEOUT", &options.timeout);
    read_seconds("MPIEXEC_GRACE", &options.grace);
    read_seconds("MPIEXEC_OUTPUT_WAIT", &options.output_wait);
    const char *universe = getenv("MPIEXEC_UNIVERSE_SIZE");
    if (universe && *universe)
        options.universe_size = parse_count(universe, "MPIEXEC_UNIVERSE_SIZE");
    argv += *argv != NULL;
    for (program **link = &options.programs; argv; link = &current->next) {
        current = *link = allocate(1, sizeof *current);
        argv = take_program(argv);
    }
    apply_tune_files();
    settings_adopt();
}

int programs_size(const program *programs)
{
    int size = 0;
    for (; programs; programs = programs->next)
        size = count_within_limit((long)size + programs->ranks);
    return size;
}
