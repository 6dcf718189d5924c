/* Starts a message that other ranks wait for, and that no program can start again. */
#ifndef WEFT_COLL_MESSAGE_H
#define WEFT_COLL_MESSAGE_H

#include <weft/pml.h>

typedef void weft_message_start(weft_request *message); /* of a send or a receive */

void weft_coll_retry_message(weft_message_start *start, weft_request *message);

static inline void weft_coll_start_message(weft_message_start *start, weft_request *message)
{
    start(message);
    if (WEFT_UNLIKELY(message->done && message->status.error == WEFT_ERR_NO_MEM))
        weft_coll_retry_message(start, message);
}

#endif
