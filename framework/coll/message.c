/* The first message to a peer needs memory for its endpoint. Without that, a rank cannot even tell
   the others that its collective has failed, so it tries again, and in the end aborts the job. */
#include "coll/message.h"

#include "proc/runtime.h"
#include "util/clock.h"
#include "util/text.h"

void weft_coll_retry_message(weft_message_start *start, weft_request *message)
{
    int64_t deadline = weft_now() + WEFT_SECOND;
    while (message->done && message->status.error == WEFT_ERR_NO_MEM) {
        weft_request_result(message);
        if (weft_now() > deadline)
            weft_runtime_abort(
                WEFT_ERR_NO_MEM,
                weft_label("a collective cannot reach another rank: %s", weft_message()));
        weft_nap(WEFT_MILLISECOND);
        start(message);
    }
}
