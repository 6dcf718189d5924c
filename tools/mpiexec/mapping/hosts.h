/* The hosts that a job may use, from -H, --hostfile or the scheduler's allocation. */
#ifndef WEFT_MPIEXEC_HOSTS_H
#define WEFT_MPIEXEC_HOSTS_H

#include "../command/options.h"

typedef struct host {
    char *name;
    bool is_ours;
    int slots, ranks;
    int node; /* its number in the layout, or -1 */
} host;

typedef struct host_list {
    host *hosts;
    size_t count;
    long slots;
} host_list;

/* Those that the program names, or else those of the allocation. Exits after a mistake. */
host_list hosts_of_program(const program *owner);
void hosts_free(host_list all);

/* A host that is added again gets more slots. `place` starts the message about a bad name. */
host *hosts_add(host_list *all, const char *name, int slots, const char *place);

/* Adds a list as -H takes it, which this overwrites. */
void hosts_add_list(host_list *all, char *list, const char *place);

bool host_name_is_valid(const char *name);

/* allocation.c: adds the hosts that Slurm, PBS, LSF or Grid Engine has given us, if any. */
void hosts_add_allocation(host_list *all);

/* local_host.c: whether this is one of our names or addresses. No name server is asked. */
bool host_is_ours(const char *name);

/* local_host.c: whether the name means this host only when it is used here, as localhost does. */
bool host_is_loopback(const char *name);

#endif
