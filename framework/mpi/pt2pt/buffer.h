/* The buffers for buffered sends: the process's, and those of communicators and sessions. */
#ifndef WEFT_MPI_PT2PT_BUFFER_H
#define WEFT_MPI_PT2PT_BUFFER_H

#include <weft/request.h>

#include "mpi/comm/metadata.h"

/* Waits for the messages in the buffer of a communicator or session that is being freed, and
   detaches it. NULL stands for the process's. Does nothing where none is attached. */
void weft_buffer_close(weft_object *holder);

/* The same for all communicators of a session. NULL is the world model. */
void weft_buffer_close_on_comms(const weft_session *session);

/* Sends a copy of the data, which must fit in the buffer that serves its communicator. */
int weft_buffer_send(const weft_transfer *transfer);

int weft_buffer_attach(void *memory, int64_t bytes);
int weft_buffer_detach(void **memory, int64_t *bytes);
int weft_buffer_flush(void);
int weft_buffer_iflush(weft_request **request);

int weft_comm_attach_buffer(weft_comm *comm, void *memory, int64_t bytes);
int weft_comm_detach_buffer(weft_comm *comm, void **memory, int64_t *bytes);
int weft_comm_flush_buffer(weft_comm *comm);
int weft_comm_iflush_buffer(weft_comm *comm, weft_request **request);

int weft_session_attach_buffer(weft_session *session, void *memory, int64_t bytes);
int weft_session_detach_buffer(weft_session *session, void **memory, int64_t *bytes);
int weft_session_flush_buffer(weft_session *session);
int weft_session_iflush_buffer(weft_session *session, weft_request **request);

#endif
