/* Receives. One that the provider cannot take yet waits here, and so do those behind it. */
#include "ofi.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { OVERFLOW_BYTES = 1 << 30 };

bool receives_need_polling;

static ofi_operation_list blocked = STAILQ_HEAD_INITIALIZER(blocked);
static bool has_lost_sources;

/* Address space for the excess of a message that is too long, or NULL. */
static void *overflow;

/* The providers that match in software crash, hang or lose data when they truncate a message. So
   there, every receive has a second buffer that takes the excess. */
int receives_open(void)
{
    if (!weft_ofi_provider_is(ofi.info, "tcp,ofi_rxm"))
        return WEFT_SUCCESS;
    overflow = mmap(NULL, OVERFLOW_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (overflow == MAP_FAILED)
        return weft_error(WEFT_ERR_NO_MEM, "pml/ofi cannot map 1 GiB of address space: %m");
    madvise(overflow, OVERFLOW_BYTES, MADV_DONTDUMP);
    return WEFT_SUCCESS;
}

static void release_overflow(void)
{
    if (overflow)
        madvise(overflow, OVERFLOW_BYTES, MADV_DONTNEED);
}

static void end_receive(message *self, int result)
{
    tagged_end_receive(self->op, result);
    message_free(self);
}

static __attribute__((cold)) int explain_failure(tagged_op *op, int error)
{
    if (error == FI_ECANCELED && (op->is_cancelling || op->has_lost_source))
        return weft_tagged_cancelled(op);
    WEFT_TRY(weft_peers_check_source(&tagged_request(op)->transfer));
    return weft_error(WEFT_ERR_OTHER, "a receive has failed in libfabric's provider %s: %s",
                      ofi.info->fabric_attr->prov_name,
                      error == FI_ECANCELED ? weft_ofi_error_text(error) : weft_message());
}

static void on_received(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    message *self = (message *)operation;
    tagged_op *op = self->op;
    if (WEFT_UNLIKELY(!op)) {
        release_overflow();
        message_free(self);
        return;
    }
    if (WEFT_UNLIKELY(error && (error != FI_ETRUNC || !entry))) {
        end_receive(self, explain_failure(op, error));
        return;
    }
    weft_request *request = tagged_request(op);
    int64_t capacity = weft_cursor_left(&op->data);
    bool is_truncated = error || (int64_t)entry->len > capacity;
    int64_t stored = is_truncated ? capacity : (int64_t)entry->len;
    request->status = tag_status(&weft_tagged.format, entry->tag, entry->len);
    if (self->packed) {
        weft_cursor rest = op->data;
        weft_cursor_unpack(&rest, self->packed, stored);
    }
    if (entry->flags & FI_REMOTE_CQ_DATA)
        weft_tagged_acknowledge(
            weft_group_proc(request->transfer.comm->peers, request->status.source),
            (uint32_t)entry->data);
    if (WEFT_UNLIKELY(is_truncated))
        release_overflow();
    end_receive(self, is_truncated ? weft_tagged_truncated(op, stored) : WEFT_SUCCESS);
}

/* Gives the number of buffers. */
static size_t list_buffers(const message *self, struct iovec buffers[2])
{
    size_t bytes = self->op ? (size_t)weft_cursor_left(&self->op->data) : 0, count = 0;
    size_t max = ofi.info->ep_attr->max_msg_size;
    buffers[0] = (struct iovec){0};
    if (bytes > 0)
        buffers[count++] =
            (struct iovec){self->packed ? self->packed : weft_cursor_address(&self->op->data),
                           bytes < max ? bytes : max};
    if (overflow)
        buffers[count++] = (struct iovec){overflow, OVERFLOW_BYTES};
    return count ? count : 1;
}

static ssize_t post(message *self)
{
    const weft_transfer *pattern = &tagged_request(self->op)->transfer;
    struct iovec buffers[2];
    ssize_t error = fi_trecvv(ofi.endpoint, buffers, NULL, list_buffers(self, buffers),
                              FI_ADDR_UNSPEC, tag_of_receive(&weft_tagged.format, pattern),
                              tag_ignored(&weft_tagged.format, pattern), self);
    self->is_posted = !error;
    if (WEFT_UNLIKELY(error && error != -FI_EAGAIN)) {
        weft_set_message("%s", weft_ofi_error_text(error));
        on_received(&self->operation, NULL, (int)-error);
    }
    return error;
}

/* Without an operation, this drops the message. */
ssize_t post_claimed(ofi_operation *operation)
{
    message *self = (message *)operation;
    struct iovec buffers[2];
    operation->done = on_received;
    return fi_trecvmsg(ofi.endpoint,
                       &(struct fi_msg_tagged){.msg_iov = buffers,
                                               .iov_count = list_buffers(self, buffers),
                                               .addr = FI_ADDR_UNSPEC,
                                               .tag = self->peeked.tag,
                                               .context = self},
                       FI_CLAIM | FI_COMPLETION);
}

/* Where memory has run out, it ends the receive. */
static bool attach(tagged_op *op, message *self)
{
    op->handle = self;
    op->is_cancelling = false;
    if (self && op->data.type)
        self->packed = malloc((size_t)weft_cursor_left(&op->data) + 1);
    if (WEFT_UNLIKELY(!self || (op->data.type && !self->packed))) {
        tagged_end_receive(op, weft_out_of_memory());
        return false;
    }
    self->op = op;
    self->operation.done = on_received;
    return true;
}

void start_receive(weft_request *request)
{
    tagged_op *op = tagged_begin_receive(request, false);
    message *self = message_new(NULL);
    if (!attach(op, self)) {
        if (self)
            message_free(self);
        return;
    }
    if (WEFT_UNLIKELY(!STAILQ_EMPTY(&blocked) || post(self) == -FI_EAGAIN)) {
        STAILQ_INSERT_TAIL(&blocked, &self->operation, link);
        receives_need_polling = true;
    }
    if (WEFT_UNLIKELY(weft_peers.lost_count) && !op->has_ended)
        weft_tagged_check_source(op);
}

void start_claimed(weft_request *request, void *claim)
{
    attach(tagged_begin_receive(request, true), claim);
    weft_ofi_post(&ofi, claim);
}

int receive_and_wait(const weft_transfer *transfer, weft_status *status)
{
    return tagged_receive_and_wait(transfer, status, start_receive);
}

void cancel_receive(tagged_op *op)
{
    message *self = op->handle;
    op->is_cancelling = true;
    if (op->has_lost_source)
        has_lost_sources = receives_need_polling = true;
    if (self->is_posted) {
        fi_cancel(&ofi.endpoint->fid, self);
    } else if (!op->is_claimed) {
        STAILQ_REMOVE(&blocked, &self->operation, ofi_operation, link);
        end_receive(self, weft_tagged_cancelled(op));
    }
}

/* A receive that has matched a lost peer's message can neither be cancelled nor get its data. One
   from any source may have matched another peer's, so it keeps its buffer. */
static bool abandon_receives(void)
{
    bool worked = has_lost_sources = false;
    for (tagged_op *op = TAILQ_FIRST(&weft_tagged.receives), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        if (!op->has_lost_source || tagged_request(op)->transfer.peer == WEFT_ANY_SOURCE)
            continue;
        ((message *)op->handle)->op = NULL;
        tagged_end_receive(op, weft_tagged_cancelled(op));
        worked = true;
    }
    return worked;
}

bool poll_receives(bool queue_is_empty)
{
    bool worked = queue_is_empty && has_lost_sources && abandon_receives();
    for (ofi_operation *first; (first = STAILQ_FIRST(&blocked)); worked = true) {
        STAILQ_REMOVE_HEAD(&blocked, link);
        if (post((message *)first) == -FI_EAGAIN) {
            STAILQ_INSERT_HEAD(&blocked, first, link);
            break;
        }
    }
    receives_need_polling = has_lost_sources || !STAILQ_EMPTY(&blocked);
    return worked;
}
