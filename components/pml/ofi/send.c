/* Sends. A completion says nothing of the match, so a synchronous send carries an id as remote
   completion data, and its receiver sends that back. */
#include "ofi.h"

#include <stdlib.h>

static weft_table unacknowledged = WEFT_TABLE_INIT(unacknowledged);

static void stop_awaiting_ack(message *self)
{
    if (self->awaits_ack)
        weft_table_remove(&unacknowledged, &self->by_ack_id);
    self->awaits_ack = false;
}

static void end_if_done(message *self, int result)
{
    if (self->is_posted || self->awaits_ack)
        return;
    if (self->op)
        tagged_end_send(self->op, result);
    message_free(self);
}

static int fail_peer(const tagged_op *op, int error)
{
    int result = weft_ofi_explain((ofi_endpoint *)op->to->endpoint, error);
    weft_endpoint_fail(op->to->endpoint);
    return result;
}

static void on_sent(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    (void)entry;
    message *self = (message *)operation;
    self->is_posted = false;
    if (WEFT_UNLIKELY(error))
        stop_awaiting_ack(self);
    end_if_done(self, error && self->op ? fail_peer(self->op, error) : WEFT_SUCCESS);
}

void on_acknowledged(uint32_t ack_id)
{
    weft_table_entry *entry = weft_table_find(&unacknowledged, ack_id, 0);
    if (!entry)
        return;
    message *self = WEFT_CONTAINER(entry, message, by_ack_id);
    stop_awaiting_ack(self);
    end_if_done(self, WEFT_SUCCESS);
}

void abandon_send(tagged_op *op)
{
    message *self = op->handle;
    self->op = NULL;
    stop_awaiting_ack(self);
    end_if_done(self, WEFT_SUCCESS);
}

static int send_result(const tagged_op *op, ssize_t error)
{
    if (WEFT_LIKELY(!error))
        return WEFT_SUCCESS;
    if (error == -FI_EAGAIN)
        return WEFT_AGAIN;
    weft_set_message("%s", weft_ofi_error_text(error));
    return fail_peer(op, (int)-error);
}

static uint32_t new_ack_id(void)
{
    static uint32_t latest;
    do
        latest++;
    while (latest == 0 || weft_table_find(&unacknowledged, latest, 0));
    return latest;
}

static ssize_t post_buffer(message *self, const void *buffer, size_t bytes)
{
    const tagged_op *op = self->op;
    fi_addr_t to = ((ofi_endpoint *)op->to->endpoint)->address;
    self->operation.done = on_sent;
    return op->ack_id
               ? fi_tsenddata(ofi.endpoint, buffer, bytes, NULL, op->ack_id, to, op->tag, self)
               : fi_tsend(ofi.endpoint, buffer, bytes, NULL, to, op->tag, self);
}

/* Data with gaps goes from a copy. So does read-only memory on verbs, whose registration cache asks
   for write access and fails with FI_EFAULT. */
static int post(message *self, size_t bytes)
{
    weft_cursor data = self->op->data;
    ssize_t error = data.type ? -FI_EFAULT : post_buffer(self, weft_cursor_address(&data), bytes);
    if (WEFT_UNLIKELY(error == -FI_EFAULT)) {
        if (!(self->packed = malloc(bytes + 1)))
            return weft_out_of_memory();
        weft_cursor_pack(&data, self->packed, (int64_t)bytes);
        error = post_buffer(self, self->packed, bytes);
    }
    return send_result(self->op, error);
}

int launch_send(tagged_op *op, const weft_transfer *transfer)
{
    size_t bytes = (size_t)weft_cursor_left(&op->data), max = ofi.info->ep_attr->max_msg_size;
    if (bytes <= ofi.info->tx_attr->inject_size && !op->data.type && !transfer->synchronous)
        return send_result(op, fi_tinject(ofi.endpoint, weft_cursor_address(&op->data), bytes,
                                          ((ofi_endpoint *)op->to->endpoint)->address, op->tag));
    if (bytes > max)
        return weft_error(WEFT_ERR_COUNT,
                          "the message has %zu bytes, but pml/ofi can send %zu on the provider %s",
                          bytes, max, ofi.info->fabric_attr->prov_name);
    message *self = op->handle = message_new(op);
    if (!self)
        return WEFT_ERR_NO_MEM;
    op->ack_id = transfer->synchronous ? new_ack_id() : 0;
    int result = post(self, bytes);
    if (result != WEFT_SUCCESS) {
        message_free(self);
        return result;
    }
    self->is_posted = true;
    self->awaits_ack = transfer->synchronous;
    if (self->awaits_ack)
        weft_table_add(&unacknowledged, &self->by_ack_id, op->ack_id, 0);
    TAILQ_INSERT_TAIL(&op->to->active, op, link);
    return TAGGED_STARTED;
}

void start_send(weft_request *request)
{
    int result = tagged_start_send(request, &request->transfer, &weft_tagged.format, launch_send);
    if (result != TAGGED_STARTED)
        tagged_complete(request, result);
}

int send_and_wait(const weft_transfer *transfer)
{
    return tagged_send_and_wait(transfer, &weft_tagged.format, launch_send);
}
