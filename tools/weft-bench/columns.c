/* Finds Weft's components through MPI_T, and runs a job for each. */
#include "columns.h"

#include "results.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char STARTED[] = "weft-bench started\n";

typedef struct column {
    char *label, *command;
    benchmark_set serves;
    bool optional; /* nobody asked for it, so it may be unable to start here */
} column;

static column *columns;
static int column_count;

/* A component of `framework` is selected by the settings `before` NAME `after`. A coll may
   decline any call, so it is only ranked first. */
static const struct choice {
    const char *framework;
    family family, other_family; /* that it serves */
    const char *before, *after;
} choices[] = {
    {"btl", MESSAGES, OVERLAP, "WEFT_MCA_pml=match WEFT_MCA_btl=self,", ""},
    {"pml", MESSAGES, OVERLAP, "WEFT_MCA_pml=", ""},
    {"coll", COLLECTIVES, COLLECTIVES, "WEFT_MCA_coll_", "_priority=1000"},
    {"osc", WINDOWS, WINDOWS, "WEFT_MCA_osc=", ""},
    {"sharedfp", FILES, FILES, "WEFT_MCA_sharedfp=", ""},
};
enum { CHOICES = sizeof choices / sizeof *choices };

void print_raw_start(void)
{
    fputs(STARTED, stdout);
    fflush(stdout);
}

void print_raw_figure(const benchmark *of, int bytes, double value)
{
    printf("figure %s %d %.6g\n", of->name, bytes, value);
    fflush(stdout);
}

static bool take_raw_figure(const char *line)
{
    char name[32];
    int bytes;
    double value;
    const char *start = strstr(line, "figure "); /* a launcher may put a tag in front */
    if (!start || sscanf(start, "figure %31s %10d %lf", name, &bytes, &value) != 3)
        return false;
    for (const benchmark *each = benchmarks; each->name; each++)
        if (strcmp(name, each->name) == 0 && bytes >= 0 &&
            (isnormal(value) ? value > 0 : value == 0 && each->unit == PERCENT)) {
            add_figure(each, bytes, value);
            return true;
        }
    return false;
}

static column *add_column(benchmark_set serves)
{
    columns = resize(columns, (size_t)(column_count + 1) * sizeof *columns);
    columns[column_count] = (column){.serves = serves};
    return &columns[column_count++];
}

/* In a command, $0 is this program. */
static void add_launch(column *job, const options *given)
{
    if (given->launcher)
        extend_text(&job->command, "%s \"$0\"", given->launcher);
    else
        extend_text(&job->command, "PATH=\"${0%%/*}:$PATH\"; mpiexec -n %d \"$0\"",
                    given->ranks ? given->ranks : 2);
}

static void add_component(const struct choice *way, const char *name, const options *given)
{
    column *job = add_column(benchmarks_named(family_names[way->family]) |
                             benchmarks_named(family_names[way->other_family]));
    job->optional = !given->components;
    extend_text(&job->label, "%s/%s", way->framework, name);
    extend_text(&job->command, "export %s%s%s; ", way->before, name, way->after);
    add_launch(job, given);
}

static void add_default(benchmark_set serves, const options *given)
{
    column *job = add_column(serves);
    extend_text(&job->label, "default");
    add_launch(job, given);
}

/* Each component has a parameter FRAMEWORK_NAME_priority. Gives NAME in `buffer`, or NULL. */
static const char *component_of(int variable, const char *framework, char buffer[static NAME_MAX])
{
    static const char suffix[] = "_priority", letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
    int length = NAME_MAX, none = 0, verbosity, bind, scope;
    MPI_Datatype type;
    MPI_T_enum values;
    if (MPI_T_cvar_get_info(variable, buffer, &length, &verbosity, &type, &values, NULL, &none,
                            &bind, &scope) != MPI_SUCCESS)
        return NULL;
    size_t start = strlen(framework) + 1, all = strlen(buffer), end = all - strlen(suffix);
    if (all <= start + strlen(suffix) || strncmp(buffer, framework, start - 1) != 0 ||
        buffer[start - 1] != '_' || strcmp(buffer + end, suffix) != 0 ||
        buffer[strspn(buffer, letters)])
        return NULL;
    buffer[end] = '\0';
    return buffer + start;
}

/* Adds the component with that label, or without one all that can carry a job's data alone. */
static void add_components(const char *wanted, const options *given)
{
    int provided, variables = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_cvar_get_num(&variables);
    for (const struct choice *way = choices; way < choices + CHOICES; way++)
        for (int variable = 0; variable < variables; variable++) {
            char buffer[NAME_MAX], label[2 * NAME_MAX];
            const char *name = component_of(variable, way->framework, buffer);
            snprintf(label, sizeof label, "%s/%s", way->framework, name ? name : "");
            if (name &&
                (wanted ? strcmp(label, wanted) == 0
                        : strcmp(label, "btl/self") != 0 && strcmp(label, "pml/match") != 0))
                add_component(way, name, given);
        }
    MPI_T_finalize();
}

static bool runs_on_weft(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    return strncmp(version, "Weft ", 5) == 0;
}

static int add_listed(const options *given)
{
    char *list = NULL;
    int status = GO_ON;
    extend_text(&list, "%s", given->components);
    for (const char *label = strtok(list, ", "); label; label = strtok(NULL, ", ")) {
        int before = column_count;
        if (strcmp(label, "default") == 0)
            add_default(given->chosen, given);
        else if (runs_on_weft())
            add_components(label, given);
        if (column_count == before) {
            complain("\"%s\" is no available btl, pml, coll, osc or sharedfp; weft-info lists them",
                     label);
            status = EXIT_USAGE;
        }
    }
    free(list);
    return status;
}

int plan_columns(const options *given)
{
    int status = GO_ON;
    if (given->components) {
        status = add_listed(given);
    } else if (!given->command_count && runs_on_weft()) {
        add_default(benchmarks_named(family_names[JOB]), given);
        add_components(NULL, given);
    } else if (!given->command_count) {
        add_default(given->chosen, given);
    }
    for (int each = 0; each < given->command_count; each++) {
        const char *text = given->commands[each], *sign = strchr(text, '=');
        column *job = add_column(given->chosen);
        extend_text(&job->label, "%.*s", (int)(sign - text), text);
        extend_text(&job->command, "%s", sign + 1);
    }
    return status;
}

/* Gives the shell's process, or -1 with errno set. */
static pid_t start_shell(char *command, char **environment, FILE **output)
{
    char program[PATH_MAX] = "";
    int ends[2];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t shell = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    errno = posix_spawn(&shell, "/bin/sh", &actions, NULL,
                        (char *[]){"sh", "-c", command, program, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    *output = errno ? NULL : fdopen(ends[0], "r");
    close(ends[1]);
    if (!*output)
        close(ends[0]);
    return *output ? shell : -1;
}

/* Returns whether the job started. */
static bool read_figures(FILE *output)
{
    char *line = NULL;
    bool started = false;
    for (size_t capacity = 0; getline(&line, &capacity, output) >= 0;)
        if (strstr(line, STARTED))
            started = true;
        else if (!take_raw_figure(line))
            fputs(line, stderr);
    free(line);
    fclose(output);
    return started;
}

typedef enum outcome { SUCCEEDED, NOT_STARTED, FAILED } outcome;

static outcome run_job(const column *job, benchmark_set chosen, const options *given,
                       char **environment)
{
    char *command = NULL, *arguments = job_arguments(given, chosen);
    extend_text(&command, "%s %s", job->command, arguments);
    FILE *output;
    pid_t shell = start_shell(command, environment, &output);
    if (shell < 0)
        complain("cannot start the job of %s: %s", job->label, strerror(errno));
    free(arguments);
    free(command);
    if (shell < 0)
        return FAILED;
    bool started = read_figures(output);
    int status = -1;
    waitpid(shell, &status, 0);
    return !started ? NOT_STARTED : status == 0 ? SUCCEEDED : FAILED;
}

static outcome time_start_up(const column *job, const options *given, char **environment)
{
    enum { JOBS = 5 };
    double seconds[JOBS];
    for (int each = 0; each < JOBS; each++) {
        double begun = monotonic_seconds();
        outcome result = run_job(job, only(start_up), given, environment);
        if (result != SUCCEEDED)
            return result;
        seconds[each] = monotonic_seconds() - begun;
    }
    add_figure(start_up, 0, median(seconds, JOBS));
    return SUCCEEDED;
}

static bool run_column(const column *job, const options *given, char **environment)
{
    benchmark_set chosen = job->serves & given->chosen, inside = chosen & ~only(start_up);
    start_column(job->label, !given->quiet);
    outcome result = inside ? run_job(job, inside, given, environment) : SUCCEEDED;
    if (result == SUCCEEDED && chosen != inside)
        result = time_start_up(job, given, environment);
    end_progress();
    if (result != SUCCEEDED)
        complain(result == FAILED ? "the job of %s failed"
                                  : "%s is left out, since its job did not start",
                 job->label);
    return result == SUCCEEDED || (job->optional && result == NOT_STARTED);
}

int run_columns(const options *given, char **environment)
{
    int status = EXIT_SUCCESS;
    for (column *job = columns; job < columns + column_count; job++)
        if (job->serves & given->chosen && !run_column(job, given, environment))
            status = EXIT_FAILURE;
    return status;
}
