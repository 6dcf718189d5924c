/* Starts the ranks of a job. */
#include "job.h"

#include "ending.h"
#include "keeper.h"
#include "pmi.h"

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

static void set_environment(const rank *self, int socket)
{
    static const char *const of_outer_launchers[] = {"PMI_SPAWNED", "PMI_PORT", "PMI_ID",
                                                     "PMIX_NAMESPACE", "PMIX_RANK"};
    for (size_t i = 0; i < COUNT_OF(of_outer_launchers); i++)
        unsetenv(of_outer_launchers[i]);
    for (size_t i = 0; i < options.environment.count; i++)
        putenv(options.environment.items[i]);
    for (size_t i = 0; i < self->program->environment.count; i++)
        putenv(self->program->environment.items[i]);

    struct stat file = {0};
    fstat(socket, &file);
    putenv(formatted("WEFT_MPIEXEC_SOCKET=%d:%ju", socket, (uintmax_t)file.st_ino));
    set_number("PMI_FD", socket);
    set_number("PMI_RANK", self->number);
    set_number("PMI_SIZE", self->job->size);
    set_number("MPI_LOCALRANKID", self->number);
    set_number("MPI_LOCALNRANKS", self->job->size);
}

static bool connect_channels(const rank *self, channels ends)
{
    if (self->job != jobs || self->number != options.input_rank) {
        close(STDIN_FILENO);
        if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
            return false;
    }
    return dup2(ends[OUT][1], STDOUT_FILENO) >= 0 && dup2(ends[ERROR][1], STDERR_FILENO) >= 0 &&
           fcntl(ends[SOCKET][1], F_SETFD, 0) == 0;
}

static bool enter_folder(const char *folder)
{
    if (!folder)
        return true;
    char *whole = chdir(folder) == 0 ? getcwd(NULL, 0) : NULL;
    bool entered = whole && setenv("PWD", whole, 1) == 0;
    free(whole);
    return entered;
}

_Noreturn static void become_rank(const rank *self, channels ends, const binding *bound,
                                  pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(STATUS_FAILED);
    if (bound)
        binding_apply(bound);
    set_environment(self, ends[SOCKET][1]);
    if (connect_channels(self, ends) && enter_folder(self->program->folder)) {
        setrlimit(RLIMIT_NOFILE, &given_limit);
        keeper_restore_signals();
        execvp(self->program->path, self->program->argv); /* the p runs a script with no #! line */
    }
    dprintf(ends[SOCKET][1], "cmd=weft_cannot_run errno=%d\n", errno);
    _exit(STATUS_CANNOT_RUN);
}

static bool start_rank(rank *started, const binding *bound)
{
    channels ends = {{-1, -1}, {-1, -1}, {-1, -1}};
    pid_t parent = getpid(), pid = -1;
    if (pipe2(ends[OUT], O_CLOEXEC) == 0 && pipe2(ends[ERROR], O_CLOEXEC) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[SOCKET]) == 0)
        pid = fork();
    if (pid == 0)
        become_rank(started, ends, bound, parent);
    if (pid < 0 && end_job(STATUS_FAILED))
        say("mpiexec: cannot start %s: %s", rank_label(started), strerror(errno));
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int end = pid > 0; end < 2 && ends[channel][end] >= 0; end++)
            close(ends[channel][end]);
    if (pid < 0)
        return false;
    started->pid = pid;
    stream_open(&started->out, ends[OUT][0], STDOUT_FILENO, started->job->number, started->number);
    stream_open(&started->error, ends[ERROR][0], STDERR_FILENO, started->job->number,
                started->number);
    pmi_open(started, ends[SOCKET][0]);
    rank_has_started();
    return true;
}

static job *make_job(const program *programs, int size)
{
    job *made = allocate(1, sizeof *made + (size_t)size * sizeof *made->ranks), **link = &jobs;
    for (made->number = 1; *link; link = &(*link)->next)
        made->number++;
    *link = made;
    uint64_t chance;
    if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
        die(STATUS_FAILED, "cannot draw a name for the job: %m");
    snprintf(made->name, sizeof made->name, "weft-%016" PRIx64, chance);
    for (int appnum = 0; programs; programs = programs->next, appnum++)
        for (int i = 0; i < programs->ranks; i++, made->size++)
            made->ranks[made->size] = (rank){.job = made,
                                             .program = programs,
                                             .number = made->size,
                                             .appnum = appnum,
                                             .out.pipe.descriptor = -1,
                                             .error.pipe.descriptor = -1,
                                             .socket.descriptor = -1};
    return made;
}

job *job_start(const program *programs, const binding *bindings)
{
    enum { SPARE_DESCRIPTORS = 16 };
    int size = programs_size(programs);
    uintmax_t needed = (uintmax_t)size * CHANNELS + SPARE_DESCRIPTORS;
    if (needed > our_limit.rlim_cur) {
        if (end_job(STATUS_FAILED))
            say("mpiexec: %d ranks need %ju open files, and the limit is %ju; raise it with ulimit "
                "-n",
                size, needed, (uintmax_t)our_limit.rlim_cur);
        return NULL;
    }
    job *started = make_job(programs, size);
    for (int number = 0; number < size; number++)
        if (!start_rank(&started->ranks[number], bindings ? &bindings[number] : NULL))
            return NULL;
    return started;
}
