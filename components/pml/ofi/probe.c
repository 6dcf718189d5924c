/* Probes. A provider answers a peek through the completion queue, without any help from the peer.
 */
#include "ofi.h"

bool has_peeked, peek_has_completed_others;

static void on_peeked(ofi_operation *operation, const struct fi_cq_tagged_entry *entry, int error)
{
    message *self = (message *)operation;
    self->peek_error = error;
    self->peeked = *entry;
}

/* WEFT_AGAIN if no message matches. `flags` is FI_CLAIM or 0. */
static int peek(message *self, uint64_t tag, uint64_t ignored, uint64_t flags)
{
    struct fi_msg_tagged pattern = {
        .addr = FI_ADDR_UNSPEC, .tag = tag, .ignore = ignored, .context = self};
    self->operation.done = on_peeked;
    self->peek_error = -1;
    has_peeked = true;
    ssize_t error = fi_trecvmsg(ofi.endpoint, &pattern, flags | FI_PEEK | FI_COMPLETION);
    int entries = 0;
    while (!error && self->peek_error < 0)
        entries += weft_ofi_read_completions(&ofi);
    peek_has_completed_others |= entries > 1;
    error = error ? -error : self->peek_error;
    if (error == FI_ENOMSG || error == FI_EAGAIN)
        return WEFT_AGAIN;
    if (error)
        return weft_error(WEFT_ERR_OTHER, "a probe has failed in libfabric's provider %s: %s",
                          ofi.info->fabric_attr->prov_name, weft_ofi_error_text(error));
    return WEFT_SUCCESS;
}

int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    const tag_format *format = &weft_tagged.format;
    if (receives_need_polling) /* a receive that is not posted yet may be entitled to the message */
        return WEFT_AGAIN;
    message *self = message_new(NULL);
    if (!self)
        return WEFT_ERR_NO_MEM;
    int result = peek(self, tag_of_receive(format, pattern), tag_ignored(format, pattern),
                      claim ? FI_CLAIM : 0);
    if (result == WEFT_SUCCESS)
        *status = tag_status(format, self->peeked.tag, self->peeked.len);
    self->operation.post = post_claimed;
    if (result == WEFT_SUCCESS && claim)
        *claim = self;
    else
        message_free(self);
    if (result == WEFT_AGAIN)
        WEFT_TRY(weft_peers_check_source(pattern));
    return result;
}

bool is_unexpected(uint64_t tag)
{
    return peek(&(message){0}, tag, 0, 0) == WEFT_SUCCESS;
}

void discard(uint64_t tag, uint64_t ignored)
{
    for (message *self; (self = message_new(NULL));) {
        if (peek(self, tag, ignored, FI_CLAIM) != WEFT_SUCCESS) {
            message_free(self);
            return;
        }
        self->operation.post = post_claimed;
        weft_ofi_post(&ofi, &self->operation);
    }
}
