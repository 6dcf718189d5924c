/* What the files of pml/ucx share. One 64-bit tag holds the context id, the lane, the sender's rank
   and MPI's tag. */
#ifndef PML_UCX_H
#define PML_UCX_H

#include <support/ucx.h>
#include <weft/pml.h>

enum { TAG_BITS = 24, RANK_BITS = 21, LANE_BITS = 3, CONTEXT_BITS = 16 };
enum { RANK_SHIFT = TAG_BITS, LANE_SHIFT = RANK_SHIFT + RANK_BITS };
enum { CONTEXT_SHIFT = LANE_SHIFT + LANE_BITS };
_Static_assert(WEFT_LANES <= 1 << LANE_BITS && CONTEXT_SHIFT + CONTEXT_BITS == 64, "the tag fits");

static const ucp_tag_t TAG_MASK = (UINT64_C(1) << TAG_BITS) - 1;
static const ucp_tag_t RANK_MASK = ((UINT64_C(1) << RANK_BITS) - 1) << RANK_SHIFT;

static inline ucp_tag_t tag_of(uint32_t context, uint8_t lane, int rank, int tag)
{
    return (ucp_tag_t)context << CONTEXT_SHIFT | (ucp_tag_t)lane << LANE_SHIFT |
           ((ucp_tag_t)rank << RANK_SHIFT & RANK_MASK) | ((ucp_tag_t)tag & TAG_MASK);
}

static inline ucp_tag_t wanted_tag(const weft_transfer *pattern)
{
    return tag_of(pattern->comm->context, pattern->lane, pattern->peer, pattern->tag);
}

static inline ucp_tag_t wanted_bits(const weft_transfer *pattern)
{
    return ~((pattern->peer == WEFT_ANY_SOURCE ? RANK_MASK : 0) |
             (pattern->tag == WEFT_ANY_TAG ? TAG_MASK : 0));
}

/* A request's scratch. */
typedef struct operation {
    weft_cursor data;
    void *ucx_request;
    TAILQ_ENTRY(operation) link; /* in one of the lists below */
    ucx_peer *to;                /* of a send, like the next */
    ucp_tag_t tag;
    bool is_receive, is_claimed, has_ended, is_cancelling;
    bool has_lost_source; /* so we have cancelled it ourselves */
} __attribute__((may_alias)) operation;

typedef TAILQ_HEAD(operation_list, operation) operation_list;

/* Those that UCX has and has not finished. */
extern operation_list active_sends, active_receives;

static inline operation *operation_in(weft_request *request)
{
    _Static_assert(sizeof(operation) <= sizeof request->scratch, "an operation fits the scratch");
    return (operation *)request->scratch;
}

static inline weft_request *request_of(operation *op)
{
    return WEFT_CONTAINER(op, weft_request, scratch);
}

static inline void end_request(weft_request *request, int result)
{
    if (WEFT_UNLIKELY(result))
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

/* datatype.c */

/* UCX's generic datatypes for a send and for a receive. The buffer is a weft_cursor. */
extern ucp_datatype_t packed_type, unpacked_type;

int datatypes_open(void);

/* send.c */

/* Whether UCX still holds a send to a peer that is gone. */
extern bool has_abandoned_sends;

void start_send(weft_request *request);
int send_and_wait(const weft_transfer *transfer);
void cancel_send(operation *op);
void fail_sends(const weft_peer *ended);
bool sends_are_flushed(void);

/* receive.c */

void start_receive(weft_request *request);
void start_claimed(weft_request *request, void *claim);
int receive_and_wait(const weft_transfer *transfer, weft_status *status);
int probe(const weft_transfer *pattern, weft_status *status, void **claim);
void fail_receives(void);
void cancel_receives(void);

/* Drops the unexpected messages whose tags match. */
void discard_messages(ucp_tag_t tag, ucp_tag_t bits);

/* control.c */

int control_open(void);

/* Asks the receiver to take the message once it is finalizing, so that the send ends. */
void control_ask_to_discard(const operation *send);

/* As `settled` in weft_source. */
bool control_is_settled(void);

#endif
