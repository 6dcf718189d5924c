/* One outcome for all ranks of a set-up that may have failed on some. */
#include "coll/agree.h"

#include <stdio.h>
#include <weft/collectives.h>

int weft_agree(int result, weft_comm *comm)
{
    struct {
        int result;
        char message[512];
    } outcome = {0};
    if (result != WEFT_SUCCESS) {
        outcome.result = result;
        snprintf(outcome.message, sizeof outcome.message, "%s", weft_message());
    }

    /* The most severe result wins, and among equals that of the lowest rank. */
    int64_t severity = result == WEFT_SUCCESS ? 0 : result == WEFT_DECLINED ? 1 : 2;
    int64_t last = comm->size - 1, priority = severity * comm->size + last - comm->rank;
    WEFT_TRY(
        weft_allreduce(WEFT_IN_PLACE, &priority, 1, WEFT_TYPE(INT64_T), WEFT_OP(MAX), comm, NULL));
    if (priority <= last)
        return WEFT_SUCCESS;
    int root = (int)(last - priority % comm->size);
    WEFT_TRY(weft_bcast(&outcome, sizeof outcome, WEFT_TYPE(BYTE), root, comm, NULL));
    return weft_error(outcome.result, "%s", outcome.message);
}

/* The ranks differ exactly where a bit is set in one rank's value and clear in another's. */
int weft_agree_and_compare(int result, uint64_t value, bool *equal, void *comm)
{
    WEFT_TRY(weft_agree(result, comm));
    uint64_t bits[] = {value, ~value};
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, bits, 2, WEFT_TYPE(UINT64_T), WEFT_OP(BOR), comm, NULL));
    *equal = !(bits[0] & bits[1]);
    return WEFT_SUCCESS;
}
