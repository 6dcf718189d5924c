/* The wrapping pml of the parameter check. Each of the program's messages becomes synchronous, and
   carries a header with its type signature and its source line. A struct datatype joins header and
   data, so nothing is copied. */
#include "diagnosis/check/check.h"

#include "datatype/types.h"
#include "pml/transfer.h"
#include "progress/progress.h"
#include "util/log.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED = 10 };

typedef struct header {
    weft_signature signature;
    weft_location location;
} header;

/* A message with its header. */
typedef struct wrapped_message {
    header header;
    weft_call_site site;
    const weft_transfer *original;
    weft_request inner; /* only its transfer is used in a blocking call */
    weft_request *outer;
    bool is_forced; /* to be synchronous */
} wrapped_message;

static weft_pml_ops next;
static int64_t sends_in_flight, unreceived_in_flight;
static int unreceived;

static bool has_header(const weft_transfer *transfer)
{
    return transfer->lane == WEFT_LANE_USER && weft_comm_is_checked(transfer->comm);
}

static void wrap(wrapped_message *wrapped, const weft_transfer *original)
{
    int64_t lengths[] = {sizeof(header), original->count};
    int64_t places[] = {(intptr_t)&wrapped->header,
                        original->count ? (intptr_t)original->buffer : 0};
    weft_datatype *types[] = {WEFT_TYPE(BYTE), original->type}, *joined;
    weft_diagnosis_require(weft_type_create_struct(
        2, (weft_integers){lengths, true}, (weft_integers){places, true}, types, &joined, true));
    weft_diagnosis_require(weft_type_commit(joined));
    wrapped->site = weft_current_call;
    wrapped->original = original;
    wrapped->inner.transfer =
        weft_transfer_of(NULL, 1, joined, original->peer, original->tag, original->comm);
}

/* A buffered or replacing send reaches us as a packed copy of the call's data. */
static weft_block_size contents_of(const weft_transfer *transfer)
{
    const weft_seen_call *call = weft_seen_now();
    if (transfer->type == WEFT_TYPE(PACKED) && call && call->object == &transfer->comm->object &&
        weft_call_is_message(call) &&
        weft_block_bytes(weft_block_in(&call->in, 0)) == transfer->count)
        return weft_block_in(&call->in, 0);
    return (weft_block_size){transfer->count, transfer->type};
}

static void begin_send(wrapped_message *sent, const weft_transfer *original)
{
    wrap(sent, original);
    sent->header.signature = weft_signature_of(contents_of(original));
    sent->header.location = weft_location_of(weft_current_call);
    sent->inner.transfer.synchronous = original->synchronous || weft_check_forces_sends;
    sent->is_forced = weft_check_forces_sends && !original->synchronous;
    weft_check_waits += sent->is_forced;
    sends_in_flight++;
}

static void end_send(wrapped_message *sent)
{
    weft_check_waits -= sent->is_forced;
    sends_in_flight--;
    weft_release(&sent->inner.transfer.type->object);
}

static bool types_match(const weft_signature *sent, const weft_datatype *type)
{
    if (sent->bytes <= 0 || sent->is_packed || type->element == WEFT_TYPE(PACKED))
        return true;
    weft_prefix received = weft_datatype_prefix_of_bytes(type, sent->bytes);
    return received.bytes == sent->bytes && received.hash == sent->hash;
}

static int end_receive(wrapped_message *received, weft_status *status, int result)
{
    const weft_transfer *ours = received->original;
    const header *theirs = &received->header;
    weft_release(&received->inner.transfer.type->object);
    if (status->bytes < (int64_t)sizeof(header))
        return result;
    status->bytes -= (int64_t)sizeof(header);
    if (result == WEFT_ERR_TRUNCATE)
        return weft_error(result,
                          "the message from rank %d with tag %d has %" PRId64
                          " bytes, and the receive has room for %" PRId64 "; it is from %s",
                          status->source, status->tag, theirs->signature.bytes,
                          ours->count * ours->type->size, theirs->location.text);
    if (result != WEFT_SUCCESS || types_match(&theirs->signature, ours->type))
        return result;
    weft_signature expected = weft_signature_of((weft_block_size){ours->count, ours->type});
    weft_location location = weft_location_of(received->site);
    weft_check_fail(
        "the types of a send and its receive do not match: %s expects %s, but rank %d of "
        "%s sent %s with tag %d, in %s",
        location.text, weft_signature_label(&expected), status->source,
        weft_object_label(&ours->comm->object), weft_signature_label(&theirs->signature),
        status->tag, theirs->location.text);
}

static int send(const weft_transfer *transfer)
{
    if (!has_header(transfer))
        return next.send(transfer);
    wrapped_message sent = {0};
    begin_send(&sent, transfer);
    int result = next.send(&sent.inner.transfer);
    end_send(&sent);
    return result;
}

static int try_send(const weft_transfer *transfer)
{
    return has_header(transfer) ? WEFT_AGAIN : next.try_send(transfer);
}

static int receive(const weft_transfer *transfer, weft_status *status)
{
    if (!has_header(transfer))
        return next.receive(transfer, status);
    wrapped_message received = {0};
    wrap(&received, transfer);
    *status = WEFT_EMPTY_STATUS;
    return end_receive(&received, status, next.receive(&received.inner.transfer, status));
}

static void finish_request(weft_request *inner)
{
    wrapped_message *ended = WEFT_CONTAINER(inner, wrapped_message, inner);
    weft_request *outer = ended->outer;
    int result = weft_request_result(inner);
    if (weft_request_is_send(inner))
        end_send(ended);
    else
        result = end_receive(ended, &inner->status, result);
    outer->status = inner->status;
    outer->status.error = WEFT_SUCCESS;
    weft_request_set_error(outer, result);
    weft_request_complete(outer);
    free(ended);
}

static wrapped_message *new_message(weft_request *outer, const weft_request_ops *ops)
{
    wrapped_message *made = weft_diagnosis_allocate(1, sizeof *made);
    made->outer = outer;
    outer->scratch[0] = (uintptr_t)made;
    weft_request_init(&made->inner, ops);
    return made;
}

/* A request that completes immediately must also do so under the check. */
static void follow(weft_request *inner, void (*finish)(weft_request *inner))
{
    if (inner->done)
        finish(inner);
    else
        weft_request_then(inner, finish);
}

static void start_send(weft_request *request)
{
    if (!has_header(&request->transfer)) {
        next.start_send(request);
        return;
    }
    wrapped_message *sent = new_message(request, &weft_send_ops);
    begin_send(sent, &request->transfer);
    next.start_send(&sent->inner);
    follow(&sent->inner, finish_request);
}

/* `claim` may be NULL. */
static void start_claimed(weft_request *request, void *claim)
{
    weft_request *started = request;
    if (has_header(&request->transfer)) {
        wrapped_message *received = new_message(request, &weft_receive_ops);
        wrap(received, &request->transfer);
        started = &received->inner;
    }
    if (claim)
        next.start_claimed(started, claim);
    else
        next.start_receive(started);
    if (started != request)
        follow(started, finish_request);
}

static void start_receive(weft_request *request)
{
    start_claimed(request, NULL);
}

static int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    int result = next.probe(pattern, status, claim);
    if (result == WEFT_SUCCESS && has_header(pattern))
        status->bytes -= (int64_t)sizeof(header);
    return result;
}

static void cancel(weft_request *request)
{
    weft_request *inner = has_header(&request->transfer)
                              ? &((wrapped_message *)(uintptr_t)request->scratch[0])->inner
                              : NULL;
    if (!inner || !inner->task.is_deferred)
        next.cancel(inner ? inner : request);
}

static int open_wrapper(weft_pml_limits *limits)
{
    WEFT_TRY(weft_card_add(WEFT_CHECK_CARD_ENTRY, "", 1));
    return weft_pml_open_next(limits, &next);
}

static void close_wrapper(void)
{
    next.close();
}

static void forget(uint32_t context)
{
    next.forget(context);
}

static bool flushed(void)
{
    return next.flushed();
}

const weft_pml_ops weft_check_pml = {.open = open_wrapper,
                                     .close = close_wrapper,
                                     .send = send,
                                     .receive = receive,
                                     .start_send = start_send,
                                     .start_receive = start_receive,
                                     .probe = probe,
                                     .start_claimed = start_claimed,
                                     .cancel = cancel,
                                     .forget = forget,
                                     .flushed = flushed,
                                     .try_send = try_send};

static bool is_zero(void *count)
{
    return *(int64_t *)count == 0;
}

static void describe_messages(void *unused, weft_report *report)
{
    (void)unused;
    weft_describe_unattended(report);
}

void weft_check_await_sends(void)
{
    weft_wait(&(const weft_condition){is_zero, describe_messages}, &sends_in_flight);
}

static void report_unreceived(weft_request *inner)
{
    wrapped_message *message = WEFT_CONTAINER(inner, wrapped_message, inner);
    weft_comm *comm = inner->transfer.comm;
    weft_request_result(inner); /* it is truncated after its header */
    if (++unreceived <= MAX_LISTED)
        weft_say("check: a message was never received: rank %d of %s sent %s with tag %d, in %s",
                 inner->status.source, weft_object_label(&comm->object),
                 weft_signature_label(&message->header.signature), inner->status.tag,
                 message->header.location.text);
    unreceived_in_flight--;
    free(message);
}

bool weft_check_take_unreceived(weft_comm *comm)
{
    weft_transfer any = weft_transfer_of(NULL, sizeof(header), WEFT_TYPE(BYTE), WEFT_ANY_SOURCE,
                                         WEFT_ANY_TAG, comm);
    void *claim;
    if (next.probe(&any, &WEFT_EMPTY_STATUS, &claim) != WEFT_SUCCESS)
        return false;
    wrapped_message *message = weft_diagnosis_allocate(1, sizeof *message);
    weft_request_init(&message->inner, &weft_receive_ops);
    message->inner.transfer = any;
    message->inner.transfer.buffer = &message->header;
    unreceived_in_flight++;
    next.start_claimed(&message->inner, claim);
    follow(&message->inner, report_unreceived);
    return true;
}

int weft_check_count_unreceived(void)
{
    weft_wait(&(const weft_condition){is_zero, describe_messages}, &unreceived_in_flight);
    return unreceived;
}
