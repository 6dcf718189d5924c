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

/* Gives every rank a parameter. */
static void give_parameter(const char *name, const char *value)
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
    give_parameter(values[0], values[1]);
}

static void explain(char **values)
{
    (void)values;
    give_parameter("explain", "1");
    options.explain = true;
}

static void check(char **values)
{
    (void)values;
    give_parameter("check", "1");
}

/* A relative name starts from our folder, whichever the ranks run in. */
static void profile(char **values)
{
    const char *file = values[0], *ending = file ? strrchr(file, '.') : NULL;
    if (file && (!ending || weft_word_find(".html,.json", ending) < 0))
        die(STATUS_USAGE, "--profile=%s: the file's name must end in .html or .json", file);
    char *here = file && *file != '/' ? getcwd(NULL, 0) : NULL;
    char *setting = here ? formatted("%s/%s", here, file) : formatted("%s", file ? file : "table");
    give_parameter("profile", setting);
    free(setting);
    free(here);
}

static void export_variable(char **values)
{
    strings *list = current == options.programs ? &options.environment : &current->environment;
    const char *equals = strchr(values[0], '='), *value = getenv(values[0]);
    if (equals == values[0] || !*values[0])
        die(STATUS_USAGE, "-x takes NAME or NAME=VALUE, and \"%s\" has no name", values[0]);
    if (equals)
        strings_add(list, values[0]);
    else if (value)
        add_variable(list, values[0], value);
    else
        fprintf(stderr, "mpiexec: -x %s has no effect, as that variable is not set\n", values[0]);
}

static void set_own_variable(char **values)
{
    add_variable(&current->environment, values[0], values[1]);
}

static void set_common_variable(char **values)
{
    add_variable(&options.environment, values[0], values[1]);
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
    {"mca,gmca", "NAME VALUE", set_parameter, .help = "set a parameter; weft-info lists them"},
    {"explain", "", explain, .help = "show which components were chosen, and why"},
    {"abi", "NAME", .text = &options.abi,
     .help = "mpich, openmpi or standard: the MPI that a script loads later"},
    {"check", "", check, .help = "end the job at mistakes that would pass by luck"},
    {"profile", "[=FILE]", profile, .help = "end with a profile; FILE ends in .html or .json"},
    {"bind-to", "LEVEL", .text = &options.bind_to,
     .help = "none, hwthread, core, l3cache, numa or package"},
    {"map-by", "LEVEL[:PE=N]", .text = &options.map_by,
     .help = "deal ranks out by LEVEL, or ppr:N:LEVEL, with N cores each"},
    {"report-bindings", "", .flag = &options.report_bindings,
     .help = "show each rank's processors"},
    {"tag-output,prepend-rank,l", "", .flag = &options.tag_output,
     .help = "start each line with its rank"},
    {"stdin", "RANK", set_input, .help = "who gets standard input: a rank (0), or none"},
    {"timeout", "SECONDS", set_timeout, .help = "end the job after this time, with status 124"},
    {"grace", "SECONDS", set_grace, .help = "the ranks' time to end after SIGTERM to mpiexec (30)"},
    {"output-wait", "SECONDS", set_output_wait,
     .help = "wait this long for output after the last rank (30)"},
    {"H,host,hosts", "HOST[:N],...", add_hosts, .help = "run on these hosts, N ranks on each"},
    {"hostfile,machinefile,f", "FILE", add_host_file, .help = "the same, with a host on each line"},
    {"ppn,N,npernode", "N", set_ranks_per_node, .help = "run N ranks on each host"},
    {"launcher", "PROGRAM", .text = &options.launcher,
     .help = "the srun, prterun or Hydra that reaches other hosts"},
    {"help,h", "", show_help, .help = "show this text"},
    {"version,V", "", show_version, .help = "show Weft's version"},
    {"allow-run-as-root,oversubscribe,use-hwthread-cpus,quiet,q", "", .help = NULL},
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
            printf("%*s%s\n", 25 - used, "", row->help);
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

/* Returns what follows the program's colon, or NULL if it is the last. */
static char **take_program(char **argv)
{
    while (*argv && (*argv)[0] == '-' && strcmp(*argv, "--") != 0)
        argv = take_option(argv);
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
}

int programs_size(const program *programs)
{
    int size = 0;
    for (; programs; programs = programs->next)
        size = count_within_limit((long)size + programs->ranks);
    return size;
}
