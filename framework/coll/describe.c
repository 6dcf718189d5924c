/* Messages about collectives that are stuck, or whose ranks disagree. */
#include <inttypes.h>
#include <weft/coll.h>

const char *weft_coll_name(weft_coll_kind kind)
{
    static const char *const names[WEFT_COLL_KINDS] = {
        "barrier",          "bcast",    "gather", "scatter",
        "allgather",        "alltoall", "reduce", "allreduce",
        "reduce_scatter",   "scan",     "exscan", "neighbor_allgather",
        "neighbor_alltoall"};
    return names[kind];
}

void weft_coll_describe(weft_report *report, const weft_comm *comm, int peer)
{
    weft_report_add(report, weft_group_proc(comm->peers, peer), "other ranks of %s",
                    weft_object_label(&comm->object));
}

int weft_coll_length_error(weft_coll_kind kind, int sender, int64_t sent, int64_t expected)
{
    if (sent == 0)
        return weft_error(WEFT_ERR_NOT_SAME,
                          "rank %d sent nothing where %" PRId64 " bytes were due: the %s "
                          "has failed there, or its counts and datatypes disagree",
                          sender, expected, weft_coll_name(kind));
    return weft_error(sent > expected ? WEFT_ERR_TRUNCATE : WEFT_ERR_NOT_SAME,
                      "the counts and datatypes of the %s disagree: rank %d sent %" PRId64
                      " bytes where %" PRId64 " were expected",
                      weft_coll_name(kind), sender, sent, expected);
}
