/* Point-to-point messages between the future members of a communicator. */
#include "mpi/comm/channel.h"

#include "coll/message.h"
#include "object/pool.h"
#include "pml/transfer.h"
#include "proc/comm.h"
#include "util/hash.h"

/* Senders in different jobs may have the same rank, so the tag depends on the sender's job. */
static int tag_of(const char *stringtag, uint64_t senders_job)
{
    uint64_t hash = weft_hash_text(senders_job, stringtag);
    return (int)((hash ^ hash >> 32) % ((uint64_t)weft_largest_tag + 1));
}

/* The local group of an intercommunicator is reached through its local communicator. */
static void address_on_comm(const weft_channel *channel, weft_proc proc, weft_transfer *message)
{
    message->comm = channel->comm;
    message->tag = channel->tag;
    message->peer = weft_group_find(message->comm->peers, proc);
    if (message->peer == WEFT_UNDEFINED) {
        message->comm = channel->comm->local;
        message->peer = weft_group_find(message->comm->peers, proc);
    }
}

static void address_in_job(const weft_channel *channel, weft_proc proc, bool sending,
                           weft_job_comm *job, weft_transfer *message)
{
    static weft_metadata named = {.name = "a communicator that is being created"};
    weft_proc_id id = weft_proc_identify(proc);
    job->group = (weft_group){.size = id.job_size, .first = proc - id.rank, .stride = 1};
    job->comm = (weft_comm){.object = {.kind = WEFT_KIND_COMM, .references = 1, .metadata = &named},
                            .rank = weft_our_job->rank,
                            .size = weft_our_job->size,
                            .peer_count = id.job_size,
                            .context = WEFT_CONTEXT_BOOTSTRAP,
                            .group = &job->group,
                            .peers = &job->group};
    message->comm = &job->comm;
    message->peer = id.rank;
    message->tag = tag_of(channel->stringtag, sending ? weft_our_job->id : id.job);
}

static weft_transfer bytes_in_lane(const void *buffer, size_t bytes, weft_lane lane)
{
    return (weft_transfer){
        .buffer = (void *)buffer, .count = (int64_t)bytes, .type = WEFT_TYPE(BYTE), .lane = lane};
}

void weft_channel_start(const weft_channel *channel, weft_channel_pair *pair, weft_proc to,
                        const void *ours, size_t our_bytes, weft_proc from, void *theirs,
                        size_t their_bytes)
{
    weft_transfer *out = &pair->send.transfer, *in = &pair->receive.transfer;
    *out = bytes_in_lane(ours, our_bytes, channel->lane);
    *in = bytes_in_lane(theirs, their_bytes, channel->lane);
    if (channel->comm) {
        address_on_comm(channel, to, out);
        address_on_comm(channel, from, in);
    } else {
        address_in_job(channel, to, true, &pair->send_comm, out);
        address_in_job(channel, from, false, &pair->receive_comm, in);
    }
    weft_coll_start_message(weft_pml_start_send, &pair->send);
    if (pair->send.done && pair->send.status.error)
        in->peer = WEFT_PROC_NULL; /* a peer that cannot be reached may never send */
    weft_coll_start_message(weft_pml_start_receive, &pair->receive);
}

int weft_channel_wait(weft_channel_pair *pair)
{
    int received = weft_request_wait(&pair->receive), sent = weft_request_wait(&pair->send);
    return sent == WEFT_SUCCESS ? received : sent;
}
