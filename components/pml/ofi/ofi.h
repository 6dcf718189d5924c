/* What the files of pml/ofi share. */
#ifndef PML_OFI_H
#define PML_OFI_H

#include <common/net/tagged.h>
#include <common/ofi/ofi.h>
#include <rdma/fi_tagged.h>
#include <weft/table.h>

/* An operation's handle, and a claimed message. It is apart from the request because the provider
   may keep it after we have given up on a peer. */
typedef struct message {
    ofi_operation operation;
    tagged_op *op; /* NULL once it is detached */
    char *packed;  /* for data with gaps */
    bool is_posted;
    bool awaits_ack;
    weft_table_entry by_ack_id;
    int peek_error; /* -1 until a peek is answered */
    struct fi_cq_tagged_entry peeked;
} message;

extern ofi_transport ofi;

/* NULL, with the error message set, where memory has run out. */
message *message_new(tagged_op *op);
void message_free(message *self);

/* send.c */

int launch_send(tagged_op *op, const weft_transfer *transfer);
void start_send(weft_request *request);
int send_and_wait(const weft_transfer *transfer);
void abandon_send(tagged_op *op);
void on_acknowledged(uint32_t ack_id);

/* receive.c */

/* Whether poll_receives has work. No event announces it. */
extern bool receives_need_polling;

int receives_open(void);
bool poll_receives(bool queue_is_empty);
void start_receive(weft_request *request);
void start_claimed(weft_request *request, void *claim);
int receive_and_wait(const weft_transfer *transfer, weft_status *status);
void cancel_receive(tagged_op *op);
ssize_t post_claimed(ofi_operation *operation);

/* probe.c */

/* A peek reads the completion queue outside a poll. The first is set by every peek, and the second
   where that also ended other operations. */
extern bool has_peeked, peek_has_completed_others;

int probe(const weft_transfer *pattern, weft_status *status, void **claim);
bool is_unexpected(uint64_t tag);
void discard(uint64_t tag, uint64_t ignored);

#endif
