/* Point-to-point messages between the future members of a communicator. */
#ifndef WEFT_MPI_COMM_CHANNEL_H
#define WEFT_MPI_COMM_CHANNEL_H

#include <weft/request.h>

/* The messages go on a communicator, with a tag in one lane. Processes that have no communicator in
   common use a string tag instead. */
typedef struct weft_channel {
    weft_comm *comm;
    weft_lane lane;
    int tag;
    const char *stringtag;
} weft_channel;

/* A temporary communicator that addresses the processes of one job by their ranks in it. */
typedef struct weft_job_comm {
    weft_comm comm;
    weft_group group;
} weft_job_comm;

/* A send and a receive that are in flight together. */
typedef struct weft_channel_pair {
    weft_request send, receive;
    weft_job_comm send_comm, receive_comm;
} weft_channel_pair;

void weft_channel_start(const weft_channel *channel, weft_channel_pair *pair, weft_proc to,
                        const void *ours, size_t our_bytes, weft_proc from, void *theirs,
                        size_t their_bytes);

/* Waits for both messages. */
int weft_channel_wait(weft_channel_pair *pair);

#endif
