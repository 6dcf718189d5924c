/* Starts the ranks of a job. */
#include "job.h"

#include "../server/listener.h"
#include "../server/pmi.h"
#include "ending.h"
#include "supervisor.h"
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each is a pair of descriptors, of which the first is ours and the second the rank's. */
enum { OUT, ERROR, SOCKET, CHANNELS };
typedef int channels[CHANNELS][2];

job *jobs;
static struct rlimit given_limit, our_limit;

void jobs_prepare(void)
{
    getrlimit(RLIMIT_NOFILE, &given_limit);
    our_limit = (struct rlimit){given_limit.rlim_max, given_limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &our_limit) != 0)
        our_limit = given_limit;
}

const char *rank_label(const rank *labelled)
{
    static char label[48];
    int length = snprintf(label, sizeof label, "rank %d", labelled->number);
    if (labelled->job != jobs)
        snprintf(label + length, sizeof label - (size_t)length, " of job %d",
                 labelled->job->number);
    return label;
}

void rank_drain(rank *drained)
{
    stream_drain(&drained->out);
    stream_drain(&drained->error);
}

static void set_number(const char *name, int number)
{
    putenv(formatted("%s=%d", name, number));
}

bool program_enter(const program *entered)
{
    for (size_t i = 0; i < options.environment.count; i++)
        putenv(options.environment.items[i]);
    for (size_t i = 0; i < entered->environment.count; i++)
        putenv(entered->environment.items[i]);
    set_number("WEFT_MPIEXEC_MAXPROCS", entered->ranks);
    if (!entered->folder)
        return true;
    char *whole = chdir(entered->folder) == 0 ? getcwd(NULL, 0) : NULL;
    bool is_there = whole && setenv("PWD", whole, 1) == 0;
    free(whole);
    return is_there;
}

void export_rank_variables(int number, int size, int local_rank, int local_size)
{
    set_number("MPI_LOCALRANKID", local_rank);
    set_number("MPI_LOCALNRANKS", local_size);
    set_number("OMPI_COMM_WORLD_RANK", number);
    set_number("OMPI_COMM_WORLD_SIZE", size);
    set_number("OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
    set_number("OMPI_COMM_WORLD_NODE_RANK", local_rank);
    set_number("OMPI_COMM_WORLD_LOCAL_SIZE", local_size);
}

static output_owner owner_of(const rank *writer)
{
    return (output_owner){writer->job->number, writer->number, writer->job->size, 0, our_host()};
}

static void describe_place(const rank *self, int socket)
{
    static const char *const of_outer_launchers[] = {
        "PMI_SPAWNED", "PMI_PORT", "PMI_ID", "PMIX_NAMESPACE", "PMIX_RANK", "WEFT_MPIEXEC_APPNUM"};
    for (size_t i = 0; i < COUNT_OF(of_outer_launchers); i++)
        unsetenv(of_outer_launchers[i]);
    if (self->job != jobs)
        unsetenv("WEFT_MPIEXEC_PARENT");
    putenv(formatted("WEFT_MPIEXEC_SOCKET=%d:%" PRIu64 ":%" PRIx64, socket, self->socket_inode,
                     listener_key()));
    set_number("PMI_FD", socket);
    set_number("PMI_RANK", self->number);
    set_number("PMI_SIZE", self->job->size);
    export_rank_variables(self->number, self->job->size, self->number, self->job->size);
}

static bool gets_input(const rank *asked)
{
    return asked->job == jobs && asked->number == options.input_rank;
}

static bool connect_channels(const rank *self, channels ends)
{
    if (!gets_input(self)) {
        close(STDIN_FILENO);
        if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
            return false;
    }
    return dup2(ends[OUT][1], STDOUT_FILENO) >= 0 && dup2(ends[ERROR][1], STDERR_FILENO) >= 0 &&
           fcntl(ends[SOCKET][1], F_SETFD, 0) == 0;
}

_Noreturn static void become_rank(const rank *self, channels ends, const binding *bound,
                                  pid_t parent)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(STATUS_FAILED);
    if (bound)
        binding_apply(bound);
    if (connect_channels(self, ends) && program_enter(self->program)) {
        describe_place(self, ends[SOCKET][1]);
        setrlimit(RLIMIT_NOFILE, &given_limit);
        supervisor_restore_signals();
        execvp(self->program->path, self->program->argv); /* the p runs a script with no #! line */
    }
    dprintf(ends[SOCKET][1], "cmd=weft_cannot_run errno=%d\n", errno);
    _exit(STATUS_CANNOT_RUN);
}

static bool start_rank(rank *started, const binding *bound)
{
    channels ends = {{-1, -1}, {-1, -1}, {-1, -1}};
    pid_t parent = getpid(), pid = -1;
    struct stat file;
    if (pipe2(ends[OUT], O_CLOEXEC) == 0 && pipe2(ends[ERROR], O_CLOEXEC) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[SOCKET]) == 0 &&
        fstat(ends[SOCKET][1], &file) == 0) {
        started->socket_inode = file.st_ino;
        pid = fork();
    }
    if (pid == 0)
        become_rank(started, ends, bound, parent);
    if (pid < 0 && end_job(STATUS_FAILED))
        say("mpiexec: cannot start %s: %s", rank_label(started), strerror(errno));
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int end = pid > 0; end < 2 && ends[channel][end] >= 0; end++)
            close(ends[channel][end]);
    if (pid < 0)
        return false;
    setpgid(pid, pid); /* as the rank does, so that the group exists whichever of us runs first */
    started->pid = pid;
    output_owner owner = owner_of(started);
    stream_open(&started->out, ends[OUT][0], STDOUT_FILENO, &owner);
    stream_open(&started->error, ends[ERROR][0], STDERR_FILENO, &owner);
    pmi_open(started, ends[SOCKET][0]);
    rank_has_started(started);
    if (gets_input(started))
        terminal_start_probe(pid);
    return true;
}

static job *make_job(const program *programs, int size)
{
    job *made = allocate(1, sizeof *made + (size_t)size * sizeof *made->ranks), **link = &jobs;
    for (made->number = 1; *link; link = &(*link)->next)
        made->number++;
    *link = made;
    uint64_t random_id;
    if (getrandom(&random_id, sizeof random_id, 0) != sizeof random_id)
        die(STATUS_FAILED, "cannot generate a name for the job: %m");
    snprintf(made->name, sizeof made->name, "weft-%016" PRIx64, random_id);
    for (int appnum = 0; programs; programs = programs->next, appnum++)
        for (int i = 0; i < programs->ranks; i++, made->size++)
            made->ranks[made->size] = (rank){.job = made,
                                             .program = programs,
                                             .number = made->size,
                                             .appnum = appnum,
                                             .out.pipe.descriptor = -1,
                                             .error.pipe.descriptor = -1,
                                             .socket.descriptor = -1,
                                             .inherited_socket = -1};
    return made;
}

char *job_check_file_limit(long ranks)
{
    enum { SPARE_DESCRIPTORS = 16 };
    long all = ranks + ranks_living();
    uintmax_t needed =
        (uintmax_t)all * (CHANNELS + !!options.out_pattern + !!options.error_pattern) +
        SPARE_DESCRIPTORS;
    if (needed <= our_limit.rlim_cur && all <= MAX_RANKS)
        return NULL;
    return formatted("%ld ranks need %ju open files, and the limit is %ju; raise it with ulimit -n",
                     all, needed, (uintmax_t)our_limit.rlim_cur);
}

void job_adopt(pid_t pid)
{
    static char *name[] = {"the program that spawned", NULL};
    static const program spawner = {.argv = name, .ranks = 1};
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (socket < 0)
        die(STATUS_FAILED, "cannot keep the connection to %s: %m", *name);
    rank *adopted = make_job(&spawner, 1)->ranks;
    adopted->pid = pid;
    adopted->is_adopted = true;
    pmi_open(adopted, socket);
    rank_has_started(adopted);
    rank_starts_mpi(adopted);
}

job *job_start(const program *programs, const binding *bindings)
{
    int size = programs_size(programs);
    job *started = make_job(programs, size);
    for (int number = 0; number < size; number++) {
        output_owner owner = owner_of(&started->ranks[number]);
        output_files_truncate(&owner);
    }
    for (int number = 0; number < size; number++)
        if (!start_rank(&started->ranks[number], bindings ? &bindings[number] : NULL))
            return NULL;
    return started;
}
