/* Sessions, and the world model, which acts as an implicit session. */
#ifndef WEFT_MPI_INIT_SESSION_H
#define WEFT_MPI_INIT_SESSION_H

#include "mpi/comm/metadata.h"

#include <weft/comm.h>

struct weft_session {
    weft_object object;
    int thread_level;
    weft_info *hints;                      /* what the program asked for */
    LIST_HEAD(, weft_full_metadata) comms; /* that derive from it */
};

/* The world model and each session hold a reference to the library. The first one starts it, and
   it then runs until exit. */
int weft_instance_retain(void);

/* Runs the final steps of --check and --profile. `world` is NULL for a session. */
void weft_instance_prepare_release(weft_comm *world);
void weft_instance_release(void);

/* Set by MPI-IO: waits for the transfers of the files that a session, or the world model, has left
   open when it ends. */
extern void (*weft_finish_files_hook)(const weft_session *session);

/* The session that an object derives from; NULL in the world model. */
static inline weft_session *weft_session_of(const weft_object *object)
{
    return object->metadata ? weft_metadata_if_any(object)->session : NULL;
}

/* Makes a new object, which has no session yet, part of one. `session` may be NULL. */
int weft_object_set_session(weft_object *object, weft_session *session);

/* The new group belongs to no session. */
int weft_group_of_pset(const char *name, weft_group **group);

bool weft_memory_kind_is_supported(const char *kind);

/* Sets the key mpi_memory_alloc_kinds, for an object of that session. */
int weft_describe_memory_kinds(const weft_session *session, weft_info *info);

/* "MPI_THREAD_SINGLE" and so on; NULL for a number that is no level. */
const char *weft_thread_level_name(int level);

/* Waits for a session's file accesses, buffered sends and freed sends. NULL is the world model. */
void weft_finish_messages_of(weft_session *session);

bool weft_world_is_active(void);

int weft_init(int *argc, char ***argv);
int weft_init_thread(int *argc, char ***argv, int required, int *provided);
int weft_finalize(void);
int weft_initialized(bool *flag);
int weft_finalized(bool *flag);
int weft_query_thread(int *provided);
int weft_is_thread_main(bool *flag);
int weft_abort(weft_comm *comm, int code);

int weft_session_init(const weft_info *info, weft_errhandler *errhandler, weft_session **session);
int weft_session_finalize(weft_session **session);
int weft_session_get_info(const weft_session *session, weft_info **used);
int weft_session_get_num_psets(const weft_session *session, const weft_info *info, int *count);
int weft_session_get_nth_pset(const weft_session *session, const weft_info *info, int n,
                              int *length, weft_text name);
int weft_session_get_pset_info(const weft_session *session, const char *name, weft_info **info);
int weft_group_from_session_pset(weft_session *session, const char *name, weft_group **group);

#endif
