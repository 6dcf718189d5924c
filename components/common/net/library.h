/* Loads a large library only once a component knows that it is wanted. */
#ifndef COMMON_NET_LIBRARY_H
#define COMMON_NET_LIBRARY_H

#include <dlfcn.h>
#include <signal.h>

/* A list of functions is a macro that applies its argument to each name. These two turn it into
   the members of a struct of pointers, and into the names for weft_library_load. */
#define LIBRARY_POINTER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name,

void weft_library_reserve_stdio(void);
int weft_library_bind(void *handle, const char *file, const char *const *names, void *pointers);

/* Fills `pointers` for the names, which end in NULL, or declines. The library stays until exit, in
   the global scope, where its own plugins expect it. This is inline because dlopen searches the
   run path of its caller. */
static inline int weft_library_load(const char *file, const char *const *names, void *pointers)
{
    weft_library_reserve_stdio();
    return weft_library_bind(dlopen(file, RTLD_NOW | RTLD_GLOBAL), file, names, pointers);
}

/* Network libraries install signal handlers as they load and start, but the program's must stay.
   Threads that they start between these two calls inherit the name WEFT_THREAD_NAME. */
typedef struct signal_actions {
    struct sigaction of[SIGSYS + 1];
    stack_t stack;
    char thread_name[16];
} signal_actions;

void weft_library_save_signals(signal_actions *saved);
void weft_library_restore_signals(const signal_actions *saved);

#endif
