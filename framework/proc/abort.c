/* Ends the whole job. The caller may be a signal handler that has interrupted stdio, malloc or the
   launcher's library, so an alarm cuts short each step that could block. */
#include "proc/private.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FLUSH_SECONDS = 2, LAUNCHER_SECONDS = 4 };

static int exit_status;
static const char *reason;

/* A launcher may end the job without reading what is still in our pipe. */
static void let_launcher_read_errors(void)
{
    struct stat errors;
    if (fstat(STDERR_FILENO, &errors) != 0 || !S_ISFIFO(errors.st_mode))
        return;
    int64_t end = weft_now() + WEFT_SECOND;
    for (int unread; ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread && weft_now() < end;)
        weft_nap(WEFT_MILLISECOND);
}

static void leave(int unused)
{
    (void)unused;
    _exit(exit_status);
}

static void on_signal(int number, void (*handler)(int))
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

/* Of several threads that get to one step, the first takes it, and ends the process. */
static void admit_first(atomic_flag *step)
{
    if (atomic_flag_test_and_set(step))
        for (;;)
            pause();
}

static void tell_other_launcher(void)
{
    if (reason)
        weft_say("%s", reason);
    const weft_boot_ops *boot = weft_launcher();
    if (!boot || !boot->abort)
        return;
    let_launcher_read_errors();
    boot->abort(exit_status);
    /* The launcher should end us. If we left first, a peer's error could become the status. */
    weft_nap(WEFT_SECOND);
}

_Noreturn static void tell_launcher(int unused)
{
    (void)unused;
    static atomic_flag is_told = ATOMIC_FLAG_INIT;
    admit_first(&is_told);
    on_signal(SIGALRM, leave);
    on_signal(SIGTERM, leave);
    alarm(LAUNCHER_SECONDS);
    if (!weft_mpiexec_abort(exit_status, reason))
        tell_other_launcher();
    _exit(exit_status);
}

_Noreturn void weft_runtime_abort(int status, const char *message)
{
    static atomic_flag is_aborting = ATOMIC_FLAG_INIT;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    admit_first(&is_aborting);
    /* Only the low byte survives an exit, and a failure must not turn into success. */
    exit_status = status != 0 && status % 256 == 0 ? 1 : status & 255;
    reason = message;
    alarm(FLUSH_SECONDS);
    on_signal(SIGALRM, tell_launcher);
    /* A thread that is blocked inside stdio must not hold up the end. */
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    tell_launcher(0);
}

void weft_note_lack_of_memory(const char *what)
{
    static int64_t first, latest;
    int64_t time = weft_now();
    if (time - latest > WEFT_SECOND / 4)
        first = time;
    latest = time;
    if (latest - first >= 5 * WEFT_SECOND)
        weft_runtime_abort(WEFT_ERR_NO_MEM,
                           weft_label("for 5 seconds there has been no memory for %s", what));
}
