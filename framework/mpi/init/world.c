/* The world model: MPI_Init, MPI_Finalize, and the two communicators between them. */
#include "coll/select.h"
#include "diagnosis/deadlock/deadlock.h"
#include "mpi/comm/attribute.h"
#include "mpi/dpm/processes.h"
#include "mpi/errors/errhandler.h"
#include "mpi/init/finalize.h"
#include "mpi/init/session.h"
#include "mpi/pt2pt/buffer.h"
#include "proc/comm.h"
#include "proc/runtime.h"
#include "util/text.h"

#include <pthread.h>

static enum { BEFORE, ACTIVE, ENDING, AFTER } phase;
static weft_comm world, self;
static int thread_level = WEFT_THREAD_MULTIPLE;
static pthread_t main_thread;

const char *weft_thread_level_name(int level)
{
    return level == WEFT_THREAD_SINGLE       ? "MPI_THREAD_SINGLE"
           : level == WEFT_THREAD_FUNNELED   ? "MPI_THREAD_FUNNELED"
           : level == WEFT_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
           : level == WEFT_THREAD_MULTIPLE   ? "MPI_THREAD_MULTIPLE"
                                             : NULL;
}

bool weft_world_is_active(void)
{
    return phase == ACTIVE || phase == ENDING;
}

static int set_up(weft_comm *comm, const char *name, weft_proc first, int size)
{
    weft_group *group;
    WEFT_TRY(weft_group_new_strided(first, 1, size, &group));
    int result = weft_comm_set_members(comm, group, group);
    weft_release(&group->object);
    WEFT_TRY(result);
    WEFT_TRY(weft_object_set_name(&comm->object, name));
    if (weft_initial_errhandler() != weft_errhandler_of(&comm->object))
        WEFT_TRY(weft_object_set_errhandler(&comm->object, weft_initial_errhandler()));
    return weft_coll_attach(comm);
}

static int make_communicators(void)
{
    weft_object_predefine(&world.object, WEFT_KIND_COMM, WEFT_ID_COMM_WORLD);
    weft_object_predefine(&self.object, WEFT_KIND_COMM, WEFT_ID_COMM_SELF);
    world.context = WEFT_CONTEXT_WORLD;
    self.context = WEFT_CONTEXT_SELF;
    WEFT_TRY(set_up(&world, "MPI_COMM_WORLD", 0, weft_our_job->size));
    WEFT_TRY(set_up(&self, "MPI_COMM_SELF", weft_our_job->rank, 1));
    return weft_connect_to_parents(&world);
}

static void end(void)
{
    weft_predefined[WEFT_ID_COMM_WORLD] = weft_predefined[WEFT_ID_COMM_SELF] = NULL;
    phase = AFTER;
    weft_instance_release();
}

int weft_init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    if (phase != BEFORE)
        return weft_error(WEFT_ERR_OTHER, phase == AFTER
                                              ? "MPI_Finalize has been called; only a session "
                                                "(MPI_Session_init) can start MPI again"
                                              : "MPI has been initialized already");
    if (!weft_thread_level_name(required))
        return weft_error(WEFT_ERR_ARG, "required is %d, which is no thread level", required);
    WEFT_TRY(weft_instance_retain());
    int result = make_communicators();
    if (result != WEFT_SUCCESS) {
        end();
        return result;
    }
    phase = ACTIVE;
    if (required == WEFT_THREAD_MULTIPLE)
        weft_deadlock_expect_threads();
    main_thread = pthread_self();
    *provided = thread_level = required;
    return WEFT_SUCCESS;
}

int weft_init(int *argc, char ***argv)
{
    return weft_init_thread(argc, argv, WEFT_THREAD_SINGLE, &(int){0});
}

int weft_finalize(void)
{
    if (phase != ACTIVE)
        return weft_error(WEFT_ERR_OTHER, phase == BEFORE ? "MPI_Init has not been called"
                                                          : "MPI_Finalize has been called already");
    phase = ENDING;
    int result = weft_attributes_clear(&self.object);
    if (result == WEFT_SUCCESS)
        result = weft_attributes_clear(&world.object);
    if (result != WEFT_SUCCESS) {
        phase = ACTIVE;
        return result;
    }
    weft_instance_prepare_release(&world);
    weft_buffer_close(&world.object);
    weft_buffer_close(&self.object);
    result = weft_finalize_collectively(NULL);
    end();
    return result;
}

int weft_initialized(bool *flag)
{
    *flag = phase != BEFORE;
    return WEFT_SUCCESS;
}

int weft_finalized(bool *flag)
{
    *flag = phase == AFTER;
    return WEFT_SUCCESS;
}

int weft_query_thread(int *provided)
{
    *provided = thread_level;
    return WEFT_SUCCESS;
}

int weft_is_thread_main(bool *flag)
{
    *flag = phase != BEFORE && pthread_equal(main_thread, pthread_self());
    return WEFT_SUCCESS;
}
