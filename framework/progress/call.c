/* The MPI call that a thread is in. */
#include "progress/call.h"

_Thread_local weft_call_site weft_current_call;
const weft_observer *weft_call_observer;
void (*weft_nonstandard_hook)(const char *what);
