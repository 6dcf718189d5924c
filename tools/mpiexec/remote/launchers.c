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
static bool is_query;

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
    FOR_EACH_PLACED_RANK (number, where, places, size)
        dprintf(file, "%s\n", where->host);
    return formatted("/dev/fd/%d", file);
}

static const char *input_choice(void)
{
    return options.input_rank < 0 ? "none" : formatted("%d", options.input_rank);
}

static const char *slurm_job_name(void)
{
    return formatted("mpiexec-%s", getenv(JOB_KEY_VARIABLE));
}

static bool exceeds_allocation(layout places)
{
    host_list allocated = {0};
    hosts_add_allocation(&allocated);
    bool exceeds = false;
    for (size_t i = 0; i < places.universe.count && allocated.count > 0; i++) {
        const host *used = &places.universe.hosts[i];
        exceeds |= used->ranks > hosts_add(&allocated, used->name, 0, "mpiexec")->slots;
    }
    hosts_free(allocated);
    return exceeds;
}

/* Every Slurm has pmi2, and only some have pmix. srun counts the nodes in the file, and from
   23.11.4 on it refuses --nodes beside an arbitrary distribution. */
static void add_for_srun(layout places, int size)
{
    bool overfills = exceeds_allocation(places);
    setenv("SLURM_HOSTFILE", list_each_rank(places, size), true);
    unsetenv("SLURM_NTASKS_PER_NODE");
    unsetenv("SLURM_JOB_NUM_NODES");
    unsetenv("SLURM_NNODES");
    ADD("--mpi=pmi2", "--kill-on-bad-exit", "--export=ALL", "--cpu-bind=none",
        "--distribution=arbitrary", formatted("--input=%s", input_choice()));
    if (options.tag_output)
        ADD("--label");
    if (!getenv("SLURM_JOB_ID")) {
        ADD(formatted("--job-name=%s", slurm_job_name()));
        return;
    }
    /* A step waits for the CPUs that another step holds. */
    if (is_query || getenv("SLURM_STEP_NUM_TASKS") || getenv("WEFT_MPIEXEC_PARENT"))
        ADD("--overlap");
    if (overfills)
        ADD("--overcommit");
}

/* Unlike the others, prterun and orterun pass on only the variables that they are told to. */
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

static void add_for_open_mpi(layout places, int size)
{
    ADD("--allow-run-as-root", "--hostfile", list_each_rank(places, size), "--bind-to", "none",
        "--stdin", input_choice());
    forward_environment();
}

static void add_for_prterun(layout places, int size)
{
    ADD("--map-by", "seq:oversubscribe");
    if (options.tag_output)
        ADD("--output", "tag");
    add_for_open_mpi(places, size);
}

static void add_for_orterun(layout places, int size)
{
    ADD("--map-by", "seq", "--oversubscribe");
    if (options.tag_output)
        ADD("--tag-output");
    add_for_open_mpi(places, size);
}

/* Hydra starts at the top of its file again, as a layout does. Intel's obeys the counts only in a
   -machinefile, and has its own switches for pinning and for the scheduler's layout. */
static void add_for_hydra(layout places, int size)
{
    (void)size;
    int file = new_host_file();
    for (const run *each = places.runs; each < places.runs + places.count; each++)
        dprintf(file, "%s:%d\n", each->host, each->ranks);
    setenv("I_MPI_PIN", "off", true);
    setenv("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "off", true);
    ADD("-machinefile", formatted("/dev/fd/%d", file), "-bind-to", "none");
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
                                     {"mpiexec.hydra", "hydra", add_for_hydra},
                                     {"orterun", "orterun", add_for_orterun}};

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
        "a job on other hosts needs Slurm's srun, PRRTE's prterun, MPICH's mpiexec.hydra or Open "
        "MPI's orterun, and none is on the PATH. Install one on every host, with \"sudo apt "
        "install mpich\" or \"conda install -c conda-forge mpich\", or name it with --launcher");
}

static const launcher *recognise(const char *path)
{
    for (const launcher *each = launchers; each < launchers + COUNT_OF(launchers); each++)
        if (strstr(basename(path), each->mark))
            return each;
    die(STATUS_USAGE,
        "--launcher is \"%s\", and its name must hold srun, prterun, orterun or hydra", path);
}

/* Our own bindings are applied by each rank, so the launcher must not see the settings for them. */
static void hide_binding_settings(void)
{
    static const char *const prefixes[] = {"OMPI_MCA_hwloc_", "OMPI_MCA_rmaps_", "PRTE_MCA_hwloc_",
                                           "PRTE_MCA_rmaps_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        unset_variables(prefixes[i]);
}

static const launcher *choose_launcher(void)
{
    return options.launcher ? recognise(options.launcher) : find_installed();
}

_Noreturn static void exec_launcher(layout places, int size, const char *role)
{
    const launcher *chosen = choose_launcher();
    ADD(options.launcher ? options.launcher : chosen->program);
    hide_binding_settings();
    chosen->add_options(places, size);
    ADD("-n", formatted("%d", size), our_program(), role);
    if (options.explain)
        fprintf(stderr, "mpiexec: launcher: %s starts %d ranks on %d hosts\n", command.items[0],
                size, layout_count_nodes(places));
    execvp(command.items[0], command.items);
    die(STATUS_NOT_FOUND, "cannot run the launcher \"%s\": %m", command.items[0]);
}

void launcher_exec_job(layout places)
{
    launch_spec_export(places);
    exec_launcher(places, programs_size(options.programs), REMOTE_RANK_OPTION);
}

void launcher_exec_query(layout places, query_kind kind)
{
    /* A second srun would wait for an allocation of its own. */
    if (choose_launcher()->add_options == add_for_srun && !getenv("SLURM_JOB_ID")) {
        if (kind != QUERY_STATE)
            die(STATUS_USAGE, "a debugger can reach srun's ranks only within an allocation; "
                              "start mpiexec under salloc");
        execlp("scancel", "scancel", "--signal=URG", "--name", slurm_job_name(), NULL);
        die(STATUS_NOT_FOUND, "cannot run scancel: %m");
    }
    layout nodes = {.count = (size_t)layout_count_nodes(places)};
    nodes.runs = allocate(nodes.count, sizeof *nodes.runs);
    for (const run *each = places.runs; each < places.runs + places.count; each++)
        nodes.runs[each->node] = (run){each->host, each->node, 1};
    is_query = true;
    options.input_rank = -1;
    options.explain = options.tag_output = false;
    exec_launcher(nodes, (int)nodes.count, query_options[kind]);
}
