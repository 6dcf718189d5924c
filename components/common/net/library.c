/* Loads a large library only once a component knows that it is wanted. */
#include "library.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <weft/wait.h>

/* A library opens descriptors at any time, also from its own threads. So a closed 0, 1 or 2 gets a
   placeholder, on which reads and writes fail just as they did. */
void weft_library_reserve_stdio(void)
{
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int weft_library_bind(void *handle, const char *file, const char *const *names, void *pointers)
{
    for (size_t i = 0; handle; i++) {
        if (!names[i])
            return WEFT_SUCCESS;
        void *function = dlsym(handle, names[i]);
        if (!function)
            break;
        memcpy((char *)pointers + i * sizeof function, &function, sizeof function);
    }
    return weft_decline("cannot load %s: %s", file, dlerror());
}

void weft_library_save_signals(signal_actions *saved)
{
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &saved->of[number]);
    sigaltstack(NULL, &saved->stack);
    prctl(PR_GET_NAME, saved->thread_name);
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
}

void weft_library_restore_signals(const signal_actions *saved)
{
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved->of[number].sa_handler)
            sigaction(number, &saved->of[number], NULL);
    }
    sigaltstack(&saved->stack, NULL);
    prctl(PR_SET_NAME, saved->thread_name);
}
