/* Loads a large library only once a component knows that it is wanted. */
#include "library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <weft/wait.h>

/* A library opens descriptors at any time, also from its own threads. So a closed 0, 1 or 2 gets a
   placeholder, on which reads and writes fail just as they did. */
static void occupy_standard_descriptors(void)
{
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int library_load(const char *file, const char *const *names, void *pointers)
{
    occupy_standard_descriptors();
    /* Their own plugins expect to find them in the global scope. */
    void *library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
    for (size_t i = 0; library; i++) {
        if (!names[i])
            return WEFT_SUCCESS;
        void *function = dlsym(library, names[i]);
        if (!function)
            break;
        memcpy((char *)pointers + i * sizeof function, &function, sizeof function);
    }
    return weft_decline("cannot load %s: %s", file, dlerror());
}

void signal_actions_save(signal_actions *saved)
{
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &saved->of[number]);
    sigaltstack(NULL, &saved->stack);
    prctl(PR_GET_NAME, saved->thread_name);
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
}

void signal_actions_restore(const signal_actions *saved)
{
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved->of[number].sa_handler)
            sigaction(number, &saved->of[number], NULL);
    }
    sigaltstack(&saved->stack, NULL);
    prctl(PR_SET_NAME, saved->thread_name);
}
