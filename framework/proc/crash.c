/* Prints the stack of a thread that crashes. The heap may be damaged and locks may be held, so the
   handler only starts `mpiexec --weft-stack`, which reads the stack from outside. */
#include "proc/private.h"
#include "util/installation.h"
#include "util/valgrind.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t rank_pid;

void weft_run_reporter(const char *option, const char *facts)
{
    static char path[PATH_MAX];
    char *arguments[] = {path, (char *)option, (char *)facts, NULL};
    if (weft_installation_path(WEFT_LIB_TO_BIN "/mpiexec", path) != WEFT_SUCCESS)
        return;
    /* Under Yama, this admits our parent's descendants. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    /* fork would run the program's fork handlers, and wait for malloc's locks. */
    pid_t printer = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (printer == 0) {
        execv(path, arguments);
        _exit(1);
    }
    while (printer > 0 && waitpid(printer, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void on_crash(int number, siginfo_t *unused, void *context);

static bool is_still_ours(int number)
{
    struct sigaction present;
    return sigaction(number, NULL, &present) == 0 && present.sa_sigaction == on_crash &&
           (present.sa_flags & SA_SIGINFO);
}

/* No unwinder gets past a call through a null pointer, so the saved registers are made to show the
   call instruction's last byte. */
static void undo_null_call(mcontext_t *machine)
{
#ifdef __x86_64__
    greg_t *registers = machine->gregs;
    if (registers[REG_RIP] == 0) {
        registers[REG_RIP] = *(const greg_t *)registers[REG_RSP] - 1;
        registers[REG_RSP] += (greg_t)sizeof(greg_t);
    }
#else
    (void)machine;
#endif
}

/* The signal is raised again, and arrives on return, so the status and the core are the crash's. */
static void on_crash(int number, siginfo_t *unused, void *context)
{
    (void)unused;
    static atomic_flag has_crashed = ATOMIC_FLAG_INIT;
    /* A handler that the program has set since may call this one, and give no context. */
    if (getpid() == rank_pid && is_still_ours(number)) {
        while (atomic_flag_test_and_set(&has_crashed))
            pause(); /* another thread is about to end the process */
        mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext, crashed = *machine;
        undo_null_call(machine);
        char facts[64];
        snprintf(facts, sizeof facts, "%d:%d:%d:%d", rank_pid, gettid(), weft_our_job->rank,
                 number);
        weft_run_reporter("--weft-stack", facts);
        *machine = crashed;
    }
    signal(number, SIG_DFL);
    raise(number);
    atomic_flag_clear(&has_crashed);
}

/* A handler needs a stack of its own after a stack overflow. Its pages cost nothing until then. */
static void provide_stack(void)
{
    static char memory[64 << 10];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
}

void weft_crash_prepare(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    if (weft_is_under_valgrind()) /* which prints the stack itself, where we would see its own */
        return;
    struct sigaction ours = {.sa_sigaction = on_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO},
                     present;
    sigfillset(&ours.sa_mask);
    rank_pid = getpid();
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        if (sigaction(crashes[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(crashes[i], &ours, NULL);
    provide_stack();
}
