/* Brings a fault upon this process. */
#include "fault.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "harness/expect.h"

static char kind[16];
static long number, first_refused = -1, last_refused = -1;
static atomic_long allocations;

/* A sanitizer allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined", "thread")))

UNCHECKED static bool may_allocate(void)
{
#ifdef __SANITIZE_ADDRESS__
    if (gettid() != getpid()) /* it cannot survive a refusal while it sets up a thread */
        return true;
#endif
    long turn = ++allocations;
    if (turn < first_refused || turn > last_refused)
        return true;
    errno = ENOMEM;
    return false;
}

#define STAND_IN(type, name, refusal, parameters, ...)                                             \
    UNCHECKED type name parameters                                                                 \
    {                                                                                              \
        static type(*real) parameters;                                                             \
        if (!real)                                                                                 \
            real = dlsym(RTLD_NEXT, #name);                                                        \
        return may_allocate() ? real(__VA_ARGS__) : refusal;                                       \
    }

STAND_IN(void *, malloc, NULL, (size_t bytes), bytes)
STAND_IN(void *, calloc, NULL, (size_t count, size_t bytes), count, bytes)
STAND_IN(void *, realloc, NULL, (void *old, size_t bytes), old, bytes)
STAND_IN(void *, aligned_alloc, NULL, (size_t alignment, size_t bytes), alignment, bytes)
STAND_IN(int, posix_memalign, ENOMEM, (void **made, size_t alignment, size_t bytes), made,
         alignment, bytes)
STAND_IN(void *, mmap, (void *)-1,
         (void *at, size_t bytes, int access, int flags, int file, off_t offset), at, bytes, access,
         flags, file, offset)

static void leave_descriptors(long count)
{
    enum { LIMIT = 64 };
    int taken[LIMIT], held = 0;
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    while ((taken[held] = open("/dev/null", O_RDONLY)) >= 0)
        held++;
    for (; count > 0 && held > 0; count--)
        close(taken[--held]);
}

/* As a container's filter of system calls does it. */
static void refuse_single_copy(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}) ==
           0);
}

static void signal_every(long microseconds, clockid_t clock, int signal)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
    struct timespec period = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1};
    struct itimerspec when = {period, period};
    EXPECT(timer_create(clock, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &when, NULL) == 0);
}

static void stand_still(int signal)
{
    (void)signal;
    int cause = errno; /* NOLINT(bugprone-signal-handler): a handler must keep it */
    poll(NULL, 0, (int)(5 * number / 1000));
    errno = cause; /* NOLINT(bugprone-signal-handler) */
}

static bool is(const char *wanted)
{
    return strcmp(kind, wanted) == 0;
}

static void read_fault(void)
{
    const char *fault = getenv("FAULT"), *our_rank = getenv("PMI_RANK");
    char victim[16];
    if (!fault)
        return;
    EXPECT(sscanf(fault, "%15s %15s %ld", victim, kind, &number) == 3);
    if (strcmp(victim, "all") != 0 && our_rank && strcmp(victim, our_rank) != 0)
        kind[0] = '\0';
}

void fault_before_step(int step)
{
    if (step == 0) {
        read_fault();
        allocations = 0;
    }
    if (step == 0 && (is("allocation") || is("memory"))) {
        first_refused = number;
        last_refused = is("memory") ? INT64_MAX : number;
    }
    if (step == 0 && is("descriptors"))
        leave_descriptors(number);
    if (step == 0 && is("kill"))
        signal_every(number, CLOCK_MONOTONIC, SIGKILL);
    if (step == 0 && is("throttle")) {
        signal(SIGALRM, stand_still);
        signal_every(number, CLOCK_PROCESS_CPUTIME_ID, SIGALRM);
    }
    if (step == number && is("later"))
        leave_descriptors(0);
    if (step == number && is("copy"))
        refuse_single_copy();
}

void fault_refuse_allocations(long first, long last)
{
    allocations = 0;
    first_refused = first;
    last_refused = last;
}

long fault_end(void)
{
    last_refused = -1;
    return allocations;
}
