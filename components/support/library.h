/* Loads a large library only once a component knows that it is wanted. */
#ifndef SUPPORT_LIBRARY_H
#define SUPPORT_LIBRARY_H

#include <signal.h>

/* A list of functions is a macro that applies its argument to each name. These two make of it the
   members of a struct of pointers, and the names that library_load wants. */
#define LIBRARY_POINTER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name,

/* Fills `pointers` for the names, which end in NULL, or declines. The library stays until exit. */
int library_load(const char *file, const char *const *names, void *pointers);

/* Network libraries take over signals as they load and start, and the program's must stay. Threads
   that they start between these two calls inherit the name WEFT_THREAD_NAME. */
typedef struct signal_actions {
    struct sigaction of[SIGSYS + 1];
    stack_t stack;
    char thread_name[16];
} signal_actions;

void signal_actions_save(signal_actions *saved);
void signal_actions_restore(const signal_actions *saved);

#endif
