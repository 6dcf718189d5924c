/* MPI's point-to-point calls, but for those in short.h. */
#ifndef WEFT_MPI_PT2PT_MESSAGES_H
#define WEFT_MPI_PT2PT_MESSAGES_H

#include <weft/request.h>

#include "mpi/comm/metadata.h"

struct weft_message;

typedef int weft_blocking_send(const void *buffer, int64_t count, weft_datatype *type, int dest,
                               int tag, weft_comm *comm);
typedef int weft_requested_send(const void *buffer, int64_t count, weft_datatype *type, int dest,
                                int tag, weft_comm *comm, weft_request **request);

weft_blocking_send weft_ssend, weft_bsend;
weft_requested_send weft_issend, weft_ibsend;
weft_requested_send weft_send_init, weft_ssend_init, weft_rsend_init, weft_bsend_init;

/* These make a request for the program, and start it. `claim` is a matched probe's, or NULL. */
int weft_start_send(const weft_transfer *transfer, weft_request **request);
int weft_start_receive(const weft_transfer *transfer, void *claim, weft_request **request);

int weft_recv_init(void *buffer, int64_t count, weft_datatype *type, int source, int tag,
                   weft_comm *comm, weft_request **request);

int weft_probe(int source, int tag, weft_comm *comm, weft_status *status);
int weft_iprobe(int source, int tag, weft_comm *comm, bool *found, weft_status *status);
int weft_mprobe(int source, int tag, weft_comm *comm, struct weft_message **message,
                weft_status *status);
int weft_improbe(int source, int tag, weft_comm *comm, bool *found, struct weft_message **message,
                 weft_status *status);
int weft_mrecv(void *buffer, int64_t count, weft_datatype *type, struct weft_message **message,
               weft_status *status);
int weft_imrecv(void *buffer, int64_t count, weft_datatype *type, struct weft_message **message,
                weft_request **request);

int weft_sendrecv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, int dest,
                  int sendtag, void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                  int source, int recvtag, weft_comm *comm, weft_status *status);
int weft_isendrecv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, int dest,
                   int sendtag, void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                   int source, int recvtag, weft_comm *comm, weft_request **request);
int weft_sendrecv_replace(void *buffer, int64_t count, weft_datatype *type, int dest, int sendtag,
                          int source, int recvtag, weft_comm *comm, weft_status *status);
int weft_isendrecv_replace(void *buffer, int64_t count, weft_datatype *type, int dest, int sendtag,
                           int source, int recvtag, weft_comm *comm, weft_request **request);

int weft_psend_init(const void *buffer, int partitions, int64_t count, weft_datatype *type,
                    int dest, int tag, weft_comm *comm, weft_info *hints, weft_request **request);
int weft_precv_init(void *buffer, int partitions, int64_t count, weft_datatype *type, int source,
                    int tag, weft_comm *comm, weft_info *hints, weft_request **request);
int weft_pready(int partition, weft_request *request);
int weft_pready_range(int first, int last, weft_request *request);
int weft_pready_list(int length, const int *partitions, weft_request *request);
int weft_parrived(weft_request *request, int partition, bool *arrived);

/* For the files that define the above: an inactive persistent request, which retains the
   transfer's communicator and type. */
int weft_persistent_new(const weft_request_ops *ops, weft_transfer transfer,
                        weft_request **request);

#endif
