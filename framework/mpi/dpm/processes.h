/* Spawning jobs, and connecting to them. */
#ifndef WEFT_MPI_DPM_PROCESSES_H
#define WEFT_MPI_DPM_PROCESSES_H

#include "mpi/info/info.h"

#include <weft/comm.h>

/* In MPI_Init: connects a spawned job to its parents. Does nothing in any other. */
int weft_connect_to_parents(weft_comm *world);

/* Whether this is the communicator of MPI_Comm_get_parent, to which we keep a reference. */
bool weft_comm_is_parent(const weft_comm *comm);

/* Tells mpiexec of each job that we have spawned, and to which only this communicator connects us.
 */
void weft_release_children(const weft_comm *leaving);

/* Whether a communicator of the program, a window or a file keeps its members connected. */
static inline bool weft_comm_connects(const weft_comm *comm)
{
    return comm->object.handles > 0 || comm->is_private;
}

int weft_comm_spawn(const char *command, char *argv[], int maxprocs, weft_info *info, int root,
                    weft_comm *comm, weft_comm **made, weft_codes *codes);
int weft_comm_spawn_multiple(int count, char *commands[], char **argvs[], const int *maxprocs,
                             weft_info *const *infos, int root, weft_comm *comm, weft_comm **made,
                             weft_codes *codes);
int weft_comm_get_parent(weft_comm **comm);

int weft_open_port(const weft_info *info, weft_text port);
int weft_close_port(const char *port);
int weft_comm_accept(const char *port, const weft_info *info, int root, weft_comm *comm,
                     weft_comm **made);
int weft_comm_connect(const char *port, const weft_info *info, int root, weft_comm *comm,
                      weft_comm **made);
int weft_comm_join(int socket, weft_comm **made);
int weft_comm_disconnect(weft_comm **comm);

int weft_publish_name(const char *service, const weft_info *info, const char *port);
int weft_unpublish_name(const char *service, const weft_info *info, const char *port);
int weft_lookup_name(const char *service, const weft_info *info, weft_text port);

#endif
