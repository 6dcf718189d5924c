/* Partitioned messages. The receiver joins its partitions into at most MAX_GROUPS groups, each an
   ordinary message with a tag of its own, and tells the sender this plan once. */
#include <inttypes.h>
#include <stdlib.h>

#include "mpi/pt2pt/messages.h"
#include "pml/transfer.h"
#include "progress/progress.h"
#include <weft/util.h>

enum { MAX_GROUPS = 32 };

typedef struct plan {
    int64_t first_tag, groups, group_bytes;
} plan;

/* The message with the plan. It may outlive the request that it is for. */
typedef struct pairing {
    weft_request message;
    plan plan;
    struct partitioned *waiting;
} pairing;

typedef struct group {
    weft_request message;
    bool started;
    int unready; /* the first of the sender's partitions for it that is not known to be ready */
    void *packed;
} group;

typedef struct partitioned {
    weft_request *request;
    bool sends;
    int partitions, partitions_a_group;
    int64_t partition_bytes;
    plan plan;        /* no groups until the sender has heard of it */
    pairing *pairing; /* until then */
    int unfinished;   /* groups and, at the sender, partitions */
    group groups[MAX_GROUPS];
    bool ready[];
} partitioned;

static void count_finished(partitioned *self)
{
    if (--self->unfinished == 0)
        weft_request_complete(self->request);
}

static void end_group(weft_request *message)
{
    partitioned *self = message->context;
    group *ended = WEFT_CONTAINER(message, group, message);
    weft_request_set_error(self->request, weft_request_result(message));
    self->request->status.bytes += self->sends ? 0 : message->status.bytes;
    free(ended->packed);
    ended->packed = NULL;
    count_finished(self);
}

/* The last group has all that is left, so that a message too long for its receive is truncated. */
static weft_cursor data_of_group(const partitioned *self, int index)
{
    const weft_transfer *whole = &self->request->transfer;
    weft_cursor data = weft_cursor_of(whole->buffer, whole->count, whole->type);
    data.position = weft_min(index * self->plan.group_bytes, data.end);
    if (index + 1 < self->plan.groups)
        data.end = weft_min(data.position + self->plan.group_bytes, data.end);
    return data;
}

/* A group that cuts through one of the sender's items goes as a packed copy. */
static int describe_group(partitioned *self, int index, weft_transfer *part)
{
    weft_cursor data = data_of_group(self, index);
    int64_t bytes = weft_cursor_left(&data), item = part->type->size;
    part->lane = WEFT_LANE_PARTITIONS;
    part->tag = (int)self->plan.first_tag + index;
    if (item && data.position % item == 0 && bytes % item == 0) {
        int64_t offset = data.position / item * part->type->extent;
        part->buffer = (void *)((uintptr_t)part->buffer + (uintptr_t)offset);
        part->count = bytes / item;
        return WEFT_SUCCESS;
    }
    part->type = WEFT_TYPE(PACKED);
    part->buffer = self->groups[index].packed = malloc((size_t)bytes + 1);
    part->count = part->buffer ? bytes : 0;
    weft_cursor_pack(&data, part->buffer, part->count);
    return part->buffer ? WEFT_SUCCESS : weft_out_of_memory();
}

static void start_group(partitioned *self, int index)
{
    weft_request *message = &self->groups[index].message;
    self->groups[index].started = true;
    message->transfer = self->request->transfer;
    message->context = self;
    weft_request_set_error(self->request, describe_group(self, index, &message->transfer));
    (self->sends ? weft_pml_start_send : weft_pml_start_receive)(message);
    weft_request_then_background(message, end_group);
}

/* Empty partitions go by their numbers, so that they too arrive only once they are ready. */
static bool is_ready(partitioned *self, int index)
{
    weft_cursor data = data_of_group(self, index);
    int64_t unit = self->partition_bytes;
    if (unit == 0) {
        unit = self->plan.groups;
        data.position = (int64_t)index * self->partitions;
        data.end = data.position + self->partitions;
    }
    int *unready = &self->groups[index].unready;
    if (*unready * unit < data.position)
        *unready = (int)(data.position / unit);
    while (*unready * unit < data.end && self->ready[*unready])
        ++*unready;
    return data.position == data.end || *unready * unit >= data.end;
}

static void send_ready_groups(partitioned *self)
{
    for (int index = 0; index < self->plan.groups; index++)
        if (!self->groups[index].started && is_ready(self, index))
            start_group(self, index);
}

static int start(weft_request *request)
{
    partitioned *self = request->context;
    if (request->transfer.peer == WEFT_PROC_NULL && !self->sends) {
        request->status = WEFT_NO_PROC_STATUS;
    } else if (!self->sends) {
        request->status.source = request->transfer.peer;
        request->status.tag = request->transfer.tag;
    }
    /* One more stands for the plan while that is awaited, and else for this call. */
    self->unfinished = (int)self->plan.groups + (self->sends ? self->partitions : 0) + 1;
    memset(self->ready, 0, self->sends ? (size_t)self->partitions : 0);
    for (int index = 0; index < MAX_GROUPS; index++) {
        self->groups[index].started = false;
        self->groups[index].unready = 0;
    }
    if (self->sends)
        send_ready_groups(self);
    for (int index = 0; !self->sends && index < self->plan.groups; index++)
        start_group(self, index);
    if (!self->pairing)
        count_finished(self);
    return WEFT_SUCCESS;
}

static void adopt_plan(partitioned *self, pairing *heard)
{
    int error = weft_request_result(&heard->message);
    self->pairing = NULL;
    if (!error)
        self->plan = heard->plan;
    if (!self->request->active)
        return;
    weft_request_set_error(self->request, error);
    self->unfinished += (int)self->plan.groups;
    send_ready_groups(self);
    count_finished(self);
}

static void end_pairing(weft_request *message)
{
    pairing *heard = WEFT_CONTAINER(message, pairing, message);
    if (heard->waiting)
        adopt_plan(heard->waiting, heard);
    weft_request_result(message);
    weft_release(&message->transfer.comm->object);
    free(heard);
}

static void start_pairing(partitioned *self, pairing *pair)
{
    const weft_transfer *whole = &self->request->transfer;
    pair->plan = self->plan;
    pair->message.transfer =
        weft_transfer_of(&pair->plan, 3, WEFT_TYPE(INT64_T), whole->peer, whole->tag, whole->comm);
    pair->message.transfer.lane = WEFT_LANE_PAIRING;
    pair->waiting = self->sends ? self : NULL;
    self->pairing = self->sends ? pair : NULL;
    weft_retain(&whole->comm->object);
    (self->sends ? weft_pml_start_receive : weft_pml_start_send)(&pair->message);
    weft_request_then_background(&pair->message, end_pairing);
}

static int destroy(weft_request *request)
{
    partitioned *self = request->context;
    if (self && self->pairing)
        self->pairing->waiting = NULL;
    free(self);
    weft_release(&request->transfer.type->object);
    return WEFT_SUCCESS;
}

static void describe(weft_request *request, weft_report *report)
{
    const partitioned *self = request->context;
    weft_transfer_describe(&request->transfer,
                           self->sends ? "a partitioned send to" : "a partitioned receive from",
                           report);
}

static const weft_request_ops ops = {
    .start = start, .destroy = destroy, .describe = describe, .kind = WEFT_REQUEST_PARTITIONED};

/* The tags come from the request's index, which no other live request has. */
static int make_plan(partitioned *self)
{
    int64_t first_tag = (int64_t)(self->request->object.index - WEFT_FIRST_INDEX) * MAX_GROUPS;
    if (first_tag + MAX_GROUPS - 1 > weft_largest_tag)
        return weft_error(WEFT_ERR_OTHER, "the pml has too few tags for this many requests");
    int each = self->partitions_a_group = (self->partitions - 1) / MAX_GROUPS + 1;
    self->plan = (plan){first_tag, (self->partitions - 1) / each + 1, each * self->partition_bytes};
    self->plan.groups = self->partitions ? self->plan.groups : 1;
    return WEFT_SUCCESS;
}

static int set_up(weft_request *request, bool sends, int partitions, int64_t count)
{
    partitioned *self = calloc(1, sizeof *self + (sends ? (size_t)partitions : 0));
    request->context = self;
    if (!self)
        return weft_out_of_memory();
    self->request = request;
    self->sends = sends;
    self->partitions = partitions;
    self->partition_bytes = count * request->transfer.type->size;
    if (request->transfer.peer == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (!sends)
        WEFT_TRY(make_plan(self));
    pairing *pair = malloc(sizeof *pair);
    if (!pair)
        return weft_out_of_memory();
    start_pairing(self, pair);
    return WEFT_SUCCESS;
}

static int create(bool sends, int partitions, weft_transfer transfer, weft_request **request)
{
    int64_t count = transfer.count, bytes;
    if (__builtin_mul_overflow(count, partitions, &transfer.count) ||
        __builtin_mul_overflow(transfer.count, transfer.type->size, &bytes))
        return weft_error(WEFT_ERR_COUNT, "%d partitions of %" PRId64 " items overflow 63 bits",
                          partitions, count);
    WEFT_TRY(weft_persistent_new(&ops, transfer, request));
    int result = set_up(*request, sends, partitions, count);
    if (result != WEFT_SUCCESS)
        weft_request_drop(*request);
    return result;
}

int weft_psend_init(const void *buffer, int partitions, int64_t count, weft_datatype *type,
                    int dest, int tag, weft_comm *comm, weft_info *hints, weft_request **request)
{
    (void)hints;
    return create(true, partitions, weft_transfer_of(buffer, count, type, dest, tag, comm),
                  request);
}

int weft_precv_init(void *buffer, int partitions, int64_t count, weft_datatype *type, int source,
                    int tag, weft_comm *comm, weft_info *hints, weft_request **request)
{
    (void)hints;
    return create(false, partitions, weft_transfer_of(buffer, count, type, source, tag, comm),
                  request);
}

static int check_partition(const weft_request *request, bool sends, int partition)
{
    const partitioned *self = request->context;
    if (request->ops->kind != WEFT_REQUEST_PARTITIONED || self->sends != sends)
        return weft_error(WEFT_ERR_REQUEST, "%s is not from %s",
                          weft_object_label(&request->object),
                          sends ? "MPI_Psend_init" : "MPI_Precv_init");
    if (partition < 0 || partition >= self->partitions)
        return weft_error(WEFT_ERR_ARG, "partition is %d, but the request has partitions 0 to %d",
                          partition, self->partitions - 1);
    return WEFT_SUCCESS;
}

int weft_pready(int partition, weft_request *request)
{
    WEFT_TRY(check_partition(request, true, partition));
    partitioned *self = request->context;
    if (!request->active)
        return weft_error(WEFT_ERR_REQUEST, "the request has not been started");
    if (self->ready[partition])
        return weft_error(WEFT_ERR_ARG, "partition %d is marked as ready already", partition);
    self->ready[partition] = true;
    send_ready_groups(self);
    count_finished(self);
    if (self->pairing)
        weft_progress();
    return WEFT_SUCCESS;
}

int weft_pready_range(int first, int last, weft_request *request)
{
    WEFT_TRY(check_partition(request, true, first));
    WEFT_TRY(check_partition(request, true, last));
    if (first > last)
        return weft_error(WEFT_ERR_ARG, "partition_low is %d, above partition_high", first);
    for (int partition = first; partition <= last; partition++)
        WEFT_TRY(weft_pready(partition, request));
    return WEFT_SUCCESS;
}

int weft_pready_list(int length, const int *partitions, weft_request *request)
{
    for (int place = 0; place < length; place++)
        WEFT_TRY(weft_pready(partitions[place], request));
    return WEFT_SUCCESS;
}

int weft_parrived(weft_request *request, int partition, bool *arrived)
{
    *arrived = true;
    if (!request)
        return WEFT_SUCCESS;
    WEFT_TRY(check_partition(request, false, partition));
    if (!request->active || request->done)
        return WEFT_SUCCESS;
    const partitioned *self = request->context;
    const weft_request *message = &self->groups[partition / self->partitions_a_group].message;
    if (!message->done)
        weft_progress_or_yield();
    *arrived = message->done;
    return WEFT_SUCCESS;
}
