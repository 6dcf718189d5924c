/* The buffers for buffered sends: the process's, and those of communicators and sessions. */
#ifndef WEFT_OBJECTS_BUFFER_H
#define WEFT_OBJECTS_BUFFER_H

#include <weft/object.h>

/* Waits for the messages in the buffer of a communicator or session that is being freed, and
   detaches it. NULL stands for the process's. Does nothing where none is attached. */
void weft_buffer_close(weft_object *holder);

#endif
