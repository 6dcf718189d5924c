/* Ends the whole job. */
#include "base/clock.h"
#include "base/log.h"
#include "runtime/private.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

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

_Noreturn void weft_runtime_abort(int status, const char *message)
{
    /* Only the low byte survives an exit, and a failure must not turn into success. */
    int exit_status = status != 0 && status % 256 == 0 ? 1 : status & 255;
    /* A thread that is blocked inside stdio must not hold up the end. */
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (!weft_mpiexec_abort(exit_status, message)) {
        if (message)
            weft_say("%s", message);
        const weft_boot_ops *boot = weft_launcher();
        if (boot && boot->abort) {
            let_launcher_read_errors();
            boot->abort(exit_status);
        }
    }
    _exit(exit_status);
}
