/* Spawning: the root opens a port and has the launcher start a job, which connects to it. */
#include "mpi/comm/attribute.h"
#include "mpi/comm/construct.h"
#include "mpi/comm/intercomm.h"
#include "mpi/dpm/port.h"
#include "mpi/dpm/processes.h"
#include "proc/comm.h"
#include "proc/runtime.h"
#include "shmem/invitation.h"
#include "util/hash.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/collectives.h>

static weft_comm *parents;

int weft_connect_to_parents(weft_comm *world)
{
    const char *port = weft_runtime_parent();
    if (!port)
        return WEFT_SUCCESS;
    int socket = -1,
        result = world->rank == 0 ? weft_port_connect(port, -1, &socket) : WEFT_SUCCESS;
    WEFT_TRY(weft_intercomm_over_socket(world, 0, result, socket, &parents));
    weft_retain(&parents->object);
    weft_object_publish(&parents->object);
    return weft_object_set_name(parents, "MPI_COMM_PARENT");
}

bool weft_comm_is_parent(const weft_comm *comm)
{
    return comm == parents;
}

/* However often it is asked for, the program has one handle, which it may free. */
int weft_comm_get_parent(weft_comm **comm)
{
    *comm = parents && parents->object.handles > 0 ? parents : NULL;
    if (*comm)
        weft_object_retract(&parents->object);
    return WEFT_SUCCESS;
}

/* A job that this process has spawned as the root, and is still connected to. */
typedef struct child_job {
    uint64_t invitation;
    weft_proc first;
    int size;
    LIST_ENTRY(child_job) link;
} child_job;

static LIST_HEAD(, child_job) child_jobs;

/* Without memory for this, a failure of the job only ends its parents too. */
static void remember_children(const weft_comm *children, uint64_t invitation)
{
    child_job *added = malloc(sizeof *added);
    if (!added)
        return;
    *added = (child_job){.invitation = invitation,
                         .first = weft_group_proc(children->peers, 0),
                         .size = children->peer_count};
    LIST_INSERT_HEAD(&child_jobs, added, link);
}

static bool has_member_of(const weft_group *group, const child_job *job)
{
    for (int rank = 0; rank < group->size; rank++)
        if ((unsigned)(weft_group_proc(group, rank) - job->first) < (unsigned)job->size)
            return true;
    return false;
}

static bool connects_to(const weft_comm *comm, const child_job *job)
{
    return weft_comm_connects(comm) &&
           (has_member_of(comm->peers, job) || has_member_of(comm->group, job));
}

void weft_release_children(const weft_comm *leaving)
{
    for (child_job *job = LIST_FIRST(&child_jobs), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        const weft_comm *other = weft_comm_after(NULL);
        while (other && (other == leaving || !connects_to(other, job)))
            other = weft_comm_after(other);
        if (other)
            continue;
        weft_mpiexec_release(job->invitation);
        LIST_REMOVE(job, link);
        free(job);
    }
}

/* The arguments that only the root gives. */
typedef struct spawn_arguments {
    int count;
    char **commands, ***argvs;
    const int *maxprocs;
    weft_info *const *infos;
    uint64_t invitation;
} spawn_arguments;

static int count_ranks(const spawn_arguments *asked, int *total)
{
    if (asked->count == 0)
        return weft_error(WEFT_ERR_ARG, "count is 0, so there is nothing to spawn");
    int64_t sum = 0;
    for (int each = 0; each < asked->count; each++) {
        sum += asked->maxprocs[each];
        if (!asked->commands[each])
            return weft_error(WEFT_ERR_ARG, "array_of_commands[%d] is NULL", each);
        if (asked->maxprocs[each] <= 0 || sum > INT_MAX)
            return weft_error(WEFT_ERR_ARG, "maxprocs is %d for \"%s\"", asked->maxprocs[each],
                              asked->commands[each]);
    }
    *total = (int)sum;
    return WEFT_SUCCESS;
}

static int launch(const spawn_arguments *asked, const char *port)
{
    weft_boot_program *programs = calloc((size_t)asked->count, sizeof *programs);
    if (!programs)
        return weft_out_of_memory();
    for (int each = 0; each < asked->count; each++) {
        const weft_info *info = asked->infos ? asked->infos[each] : NULL;
        programs[each] = (weft_boot_program){.command = asked->commands[each],
                                             .arguments = asked->argvs ? asked->argvs[each] : NULL,
                                             .ranks = asked->maxprocs[each],
                                             .folder = weft_info_find(info, "wdir"),
                                             .search = weft_info_find(info, "path"),
                                             .host = weft_info_find(info, "host")};
    }
    int result = weft_runtime_spawn(programs, asked->count, port, asked->invitation);
    free(programs);
    return result;
}

static int launch_and_accept(const spawn_arguments *asked, int *total, int *socket)
{
    char port[WEFT_PORT_NAME_BYTES];
    WEFT_TRY(count_ranks(asked, total));
    WEFT_TRY(weft_port_open(port));
    int result = launch(asked, port);
    if (result == WEFT_SUCCESS)
        result = weft_port_accept(port, -1, socket);
    weft_port_close(port);
    return result;
}

/* An open invitation, which is served during progress. Several threads may be spawning. */
typedef struct invitation {
    int listener;
    LIST_ENTRY(invitation) link;
} invitation;

static LIST_HEAD(, invitation) invitations;
static weft_source invitation_source;

static void close_invitation(invitation *self)
{
    if (self->listener < 0)
        return;
    close(self->listener);
    self->listener = -1;
    LIST_REMOVE(self, link);
    if (LIST_EMPTY(&invitations))
        weft_source_remove(&invitation_source);
}

static bool serve_invitations(void)
{
    invitation *each;
    LIST_FOREACH (each, &invitations, link)
        if (weft_invitation_serve(each->listener)) {
            close_invitation(each);
            return true;
        }
    return false;
}

static int arm_invitations(void)
{
    const invitation *first = LIST_FIRST(&invitations);
    return !first || LIST_NEXT(first, link) ? WEFT_ARM_POLL_ME : first->listener;
}

/* The root waits for the job, and that keeps a deadlock from being declared too early. */
static bool is_settled(void)
{
    return true;
}

static weft_source invitation_source = {
    .poll = serve_invitations, .arm = arm_invitations, .settled = is_settled};

/* Lets the children share memory with the parents on their nodes. Every parent has done its part
   before the root goes on. */
static int invite(invitation *self, uint64_t *key, int root, weft_comm *comm)
{
    static unsigned spawns;
    *key = weft_hash_text(weft_our_job->id, weft_label("%d %u", weft_our_job->rank, spawns++)) | 1;
    WEFT_TRY(weft_bcast(key, 1, WEFT_TYPE(UINT64_T), root, comm, NULL));
    if ((self->listener = weft_invitation_open(*key)) >= 0) {
        LIST_INSERT_HEAD(&invitations, self, link);
        weft_source_add(&invitation_source);
    }
    return weft_barrier(comm, NULL);
}

int weft_comm_spawn_multiple(int count, char *commands[], char **argvs[], const int *maxprocs,
                             weft_info *const *infos, int root, weft_comm *comm, weft_comm **made,
                             weft_codes *codes)
{
    WEFT_TRY(weft_require_intra(comm));
    *made = NULL;
    WEFT_TRY(weft_comm_prepare_collectives(comm, WEFT_SUCCESS));
    spawn_arguments asked = {count, commands, argvs, maxprocs, .infos = infos};
    invitation ours = {.listener = -1};
    int total = 0, socket = -1, result = invite(&ours, &asked.invitation, root, comm);
    if (comm->rank == root && result == WEFT_SUCCESS)
        result = launch_and_accept(&asked, &total, &socket);
    result = weft_intercomm_over_socket(comm, root, result, socket, made);
    close_invitation(&ours);
    WEFT_TRY(weft_comm_keep_if(weft_bcast(&total, 1, WEFT_TYPE(INT), root, comm, NULL), made));
    if (comm->rank == root && *made)
        remember_children(*made, asked.invitation);
    for (; codes->values && codes->count < total; codes->count++)
        codes->values[codes->count] = result;
    return result;
}

int weft_comm_spawn(const char *command, char *argv[], int maxprocs, weft_info *info, int root,
                    weft_comm *comm, weft_comm **made, weft_codes *codes)
{
    return weft_comm_spawn_multiple(1, &(char *){(char *)command}, &argv, &maxprocs, &info, root,
                                    comm, made, codes);
}
