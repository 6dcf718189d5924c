/* What the files of pml/ucx share. An operation's handle is UCX's request. */
#ifndef PML_UCX_H
#define PML_UCX_H

#include <common/net/tagged.h>
#include <common/ucx/ucx.h>

static const tag_format format = TAG_FORMAT_64;

extern ucx_transport transport;

/* datatype.c */

/* UCX's generic datatypes for a send and for a receive. The buffer is a weft_cursor. */
extern ucp_datatype_t packed_type, unpacked_type;

int datatypes_open(void);

/* send.c */

int launch_send(tagged_op *op, const weft_transfer *transfer);
void start_send(weft_request *request);
int try_send(const weft_transfer *transfer);
int send_and_wait(const weft_transfer *transfer);

/* receive.c */

void start_receive(weft_request *request);
void start_claimed(weft_request *request, void *claim);
int receive_and_wait(const weft_transfer *transfer, weft_status *status);
int probe(const weft_transfer *pattern, weft_status *status, void **claim);
void cancel_receive(tagged_op *op);
bool is_unexpected(uint64_t tag);
void discard(uint64_t tag, uint64_t ignored);

#endif
