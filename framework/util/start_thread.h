/* Starting a thread of the library. */
#ifndef WEFT_UTIL_START_THREAD_H
#define WEFT_UTIL_START_THREAD_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* The thread blocks all signals, which are the program's. On a failure, errno is set. */
static inline bool weft_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error == 0;
}

#endif
