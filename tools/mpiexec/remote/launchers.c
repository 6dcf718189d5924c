/* Hands a job to a launcher that reaches other hosts. */
#include "remote.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct launcher {
    const char *program; /* as it is usually called */
    const char *mark;    /* what the name of any such program holds */
    void (*add_options)(layout places, int size);
} launcher;

static strings command;

#define ADD(...) add_all((const char *[]){__VA_ARGS__, NULL})

static void add_all(const char *const *words)
{
    while (*words)
        strings_add(&command, *words++);
}

/* The launcher inherits this file, which so needs no removing. */
static int new_host_file(void)
{
    int file = memfd_create("hosts", 0);
    if (file < 0)
        die(STATUS_FAILED, "cannot make a file of hosts: %m");
    return file;
}

/* Gives the name of a file with each rank's host on a line. */
static const char *list_each_rank(layout places, int size)
{
    int file = new_host_file();
    for (int listed = 0, turn = 0; listed < size; turn++)
        for (int i = 0; i < layout_run(places, turn)->ranks && listed < size; i++, listed++)
            dprintf(file, "%s\n", layout_run(places, turn)->host);
    return formatted("/dev/fd/%d", file);
}

static const char *input_choice(void)
{
    return options.input_rank < 0 ? "none" : formatted("%d", options.input_rank);
}

static int count_nodes(layout places)
{
    int count = 0;
    for (const run *each = places.runs; each < places.runs + places.count; each++)
        count = each->node < count ? count : each->node + 1;
    return count;
}

/* Every Slurm has pmi2, and only some have pmix. */
static void add_for_srun(layout places, int size)
{
    setenv("SLURM_HOSTFILE", list_each_rank(places, size), true);
    unsetenv("SLURM_NTASKS_PER_NODE");
    ADD("--mpi=pmi2", "--kill-on-bad-exit", "--export=ALL", "--cpu-bind=none",
        "--distribution=arbitrary", formatted("--nodes=%d", count_nodes(places)),
        formatted("--input=%s", input_choice()));
    if (options.tag_output)
        ADD("--label");
}

/* Unlike the others, prterun passes on only the variables that it is told to. */
static void forward_environment(void)
{
    for (char **each = environ; *each; each++) {
        int length = 0;
        while (isalnum((unsigned char)(*each)[length]) || (*each)[length] == '_')
            length++;
        if (length > 0 && (*each)[length] == '=' && strncmp(*each, "PMIX_", 5) != 0 &&
            strncmp(*each, "PRTE_", 5) != 0)
            ADD("-x", formatted("%.*s", length, *each));
    }
}

static void add_for_prterun(layout places, int size)
{
    ADD("--allow-run-as-root", "--hostfile", list_each_rank(places, size), "--map-by",
        "seq:oversubscribe", "--bind-to", "none", "--stdin", input_choice());
    if (options.tag_output)
        ADD("--output", "tag");
    forward_environment();
}

/* Hydra starts at the top of its file again, as a layout does. */
static void add_for_hydra(layout places, int size)
{
    (void)size;
    int file = new_host_file();
    for (const run *each = places.runs; each < places.runs + places.count; each++)
        dprintf(file, "%s:%d\n", each->host, each->ranks);
    ADD("-f", formatted("/dev/fd/%d", file), "-bind-to", "none");
    if (options.tag_output)
        ADD("-prepend-rank");
    if (options.input_rank > 0)
        die(STATUS_USAGE, "--stdin is %d, but Hydra gives standard input to rank 0 alone",
            options.input_rank);
    if (options.input_rank < 0 && !freopen("/dev/null", "r", stdin))
        die(STATUS_FAILED, "cannot open /dev/null: %m");
}

/* In the order of preference. Outside an allocation, srun has to wait for one, and comes last. */
static const launcher launchers[] = {{"srun", "srun", add_for_srun},
                                     {"prterun", "prterun", add_for_prterun},
                                     {"mpiexec.hydra", "hydra", add_for_hydra}};

static bool is_on_the_path(const char *name)
{
    bool is_there = false;
    for (const char *folders = getenv("PATH"); folders && !is_there;) {
        int length = (int)strcspn(folders, ":");
        char *path = formatted("%.*s%s%s", length, folders, length ? "/" : "", name);
        is_there = access(path, X_OK) == 0;
        free(path);
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return is_there;
}

static const launcher *find_installed(void)
{
    for (size_t i = !getenv("SLURM_JOB_ID"), tried = 0; tried < COUNT_OF(launchers); i++, tried++)
        if (is_on_the_path(launchers[i % COUNT_OF(launchers)].program))
            return &launchers[i % COUNT_OF(launchers)];
    die(STATUS_NOT_FOUND,
        "a job on other hosts needs Slurm's srun, PRRTE's prterun or MPICH's mpiexec.hydra, and "
        "none is on the PATH. Install one (Debian: mpich has Hydra), or name it with --launcher");
}

static const launcher *recognise(const char *path)
{
    for (const launcher *each = launchers; each < launchers + COUNT_OF(launchers); each++)
        if (strstr(basename(path), each->mark))
            return each;
    die(STATUS_USAGE, "--launcher is \"%s\", and its name must hold srun, prterun or hydra", path);
}

void launcher_exec(layout places)
{
    const launcher *chosen = options.launcher ? recognise(options.launcher) : find_installed();
    const char *path = options.launcher ? options.launcher : chosen->program;
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        die(STATUS_FAILED, "cannot find mpiexec's own file: %m");
    int size = programs_size(options.programs);
    launch_spec_export(places);
    /* The launchers differ in the status that they give for their own timeouts. */
    unsetenv("MPIEXEC_TIMEOUT");
    if (options.timeout > 0)
        ADD("timeout", "--foreground", "--verbose", "--kill-after=10",
            formatted("%f", options.timeout));
    ADD(path);
    chosen->add_options(places, size);
    ADD("-n", formatted("%d", size), self, REMOTE_RANK_OPTION);
    if (options.explain)
        fprintf(stderr, "mpiexec: launcher: %s starts %d ranks on %d hosts\n", path, size,
                count_nodes(places));
    execvp(command.items[0], command.items);
    die(STATUS_NOT_FOUND, "cannot run the launcher \"%s\": %m", command.items[0]);
}
