/* Loads and configures libfabric, makes its objects, and adds peers to the address vector. */
#include "private.h"

#include <inttypes.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>

#define OFI_TRY(step, call)                                                                        \
    do {                                                                                           \
        int error_ = (call);                                                                       \
        if (error_)                                                                                \
            return weft_decline("the provider %s cannot %s: %s", provider_of(self->info), step,    \
                                weft_ofi_error_text(error_));                                      \
    } while (0)

struct ofi_library libfabric;

static const struct {
    const char *name;
    enum fi_cq_format format;
    size_t entry_bytes;
} formats[] = {
    [CQ_CONTEXT] = {"context", FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry)},
    [CQ_MSG] = {"msg", FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry)},
    [CQ_DATA] = {"data", FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry)},
    [CQ_TAGGED] = {"tagged", FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry)},
};

/* On these providers, processes can talk only if they have the same UUID, and unrelated jobs should
   not have the same. */
static const struct {
    const char *provider, *variable;
} uuids[] = {{"psm2", "FI_PSM2_UUID"}, {"psm3", "FI_PSM3_UUID"}, {"opx", "FI_OPX_UUID"}};

enum { UUID_COUNT = sizeof uuids / sizeof *uuids };

const char *weft_ofi_error_text(int64_t error)
{
    return libfabric.fi_strerror(abs((int)error));
}

/* How many peers a provider should prepare for. It is only a hint, and rxm multiplies it by its
   queue sizes to get the size of one completion queue, which adapters limit. */
static int expected_peers(void)
{
    return (int)weft_min(weft_our_job->size + 16, 8192);
}

/* What the user has set stays, and so does what a spawned job inherits from its parent. */
static void set_environment(void)
{
    char text[40];
    snprintf(text, sizeof text, "%d", expected_peers());
    setenv("FI_UNIVERSE_SIZE", text, false);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "256", false); /* or rxm posts 70 MB of buffers */
    /* The children of a job on one node get mpiexec's environment, and so the default UUID. */
    if (weft_our_job->node_count == 1)
        return;
    uint64_t job = weft_our_job->id;
    snprintf(text, sizeof text, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-0000-000000000000",
             job >> 32, job >> 16 & 0xffff, job & 0xffff);
    for (int i = 0; i < UUID_COUNT; i++)
        setenv(uuids[i].variable, text, false);
}

static const char *uuid_variable(const struct fi_info *info)
{
    for (int i = 0; i < UUID_COUNT; i++)
        if (weft_ofi_provider_is(info, uuids[i].provider))
            return uuids[i].variable;
    return NULL;
}

static int open_queue_as(ofi_transport *self, cq_format format)
{
    struct fi_cq_attr attributes = {.format = formats[format].format, .wait_obj = FI_WAIT_FD};
    self->format = (int)format;
    self->entry_bytes = formats[format].entry_bytes;
    self->wait_descriptor = -1;
    /* psm2 and psm3 accept FI_WAIT_FD, but signal the descriptor only from inside our own calls. */
    if (!weft_ofi_provider_is(self->info, "psm2,psm3") &&
        fi_cq_open(self->domain, &attributes, &self->completions, NULL) == 0) {
        if (fi_control(&self->completions->fid, FI_GETWAIT, &self->wait_descriptor) != 0)
            self->wait_descriptor = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(self->domain, &attributes, &self->completions, NULL);
}

static int open_queue(ofi_transport *self)
{
    bool takes_any = self->format == CQ_SMALLEST;
    int error = open_queue_as(self, takes_any ? CQ_CONTEXT : self->format);
    while (error && takes_any && self->format < CQ_TAGGED)
        error = open_queue_as(self, self->format + 1);
    return error;
}

static int make_objects(ofi_transport *self)
{
    struct fi_av_attr table = {.type = FI_AV_TABLE, .count = (size_t)expected_peers()};
    OFI_TRY("open its fabric", libfabric.fi_fabric(self->info->fabric_attr, &self->fabric, NULL));
    OFI_TRY("open its domain", fi_domain(self->fabric, self->info, &self->domain, NULL));
    OFI_TRY("make an address vector", fi_av_open(self->domain, &table, &self->addresses, NULL));
    OFI_TRY("make a completion queue", open_queue(self));
    OFI_TRY("make an endpoint", fi_endpoint(self->domain, self->info, &self->endpoint, NULL));
    OFI_TRY("bind its address vector", fi_ep_bind(self->endpoint, &self->addresses->fid, 0));
    OFI_TRY("bind its completion queue",
            fi_ep_bind(self->endpoint, &self->completions->fid, FI_TRANSMIT | FI_RECV));
    OFI_TRY("enable its endpoint", fi_enable(self->endpoint));
    return WEFT_SUCCESS;
}

/* A btl and a pml each have their own endpoint. */
static const char *card_name(const ofi_transport *self)
{
    return self->granted & FI_TAGGED ? "ofi tagged" : "ofi";
}

static int publish_address(ofi_transport *self)
{
    ofi_card ours = {.packet_size = self->packet_size};
    const char *variable = uuid_variable(self->info), *uuid = variable ? getenv(variable) : NULL;
    snprintf(ours.provider, sizeof ours.provider, "%s", provider_of(self->info));
    snprintf(ours.uuid, sizeof ours.uuid, "%s", uuid ? uuid : "");
    size_t name_bytes = sizeof ours.name;
    OFI_TRY("give its address", fi_getname(&self->endpoint->fid, ours.name, &name_bytes));
    return weft_card_add(card_name(self), &ours, offsetof(ofi_card, name) + name_bytes);
}

const ofi_card *card_of(const ofi_endpoint *peer)
{
    return weft_card_address(net_proc(&peer->net), card_name((ofi_transport *)peer->net.transport),
                             NULL);
}

static int connect_endpoint(net_endpoint *to)
{
    ofi_transport *self = (ofi_transport *)to->transport;
    ofi_endpoint *peer = (ofi_endpoint *)to;
    weft_proc proc = net_proc(to);
    const char *label = weft_proc_label(proc), *domain = self->info->domain_attr->name;
    size_t bytes;
    const ofi_card *theirs = weft_card_address(proc, card_name(self), &bytes);
    const ofi_card *ours = weft_card_address(weft_our_job->rank, card_name(self), NULL);
    if (!theirs || bytes <= offsetof(ofi_card, name))
        return weft_decline("%s does not use libfabric", label);
    if (memcmp(theirs->provider, ours->provider, sizeof ours->provider) != 0)
        return weft_decline("%s uses the provider %.31s, and we use %s: set FI_PROVIDER", label,
                            theirs->provider, ours->provider);
    if (uuid_variable(self->info) && memcmp(theirs->uuid, ours->uuid, sizeof ours->uuid) != 0)
        return weft_decline("%s has another UUID: give both jobs the same %s", label,
                            uuid_variable(self->info));
    if ((weft_ofi_provider_is(self->info, "shm") || strcmp(domain, "lo") == 0) &&
        weft_proc_node(proc) >= 0 && weft_proc_local_rank(proc) < 0)
        return weft_decline("the provider %s on %s reaches no other node", ours->provider, domain);
    if (fi_av_insert(self->addresses, theirs->name, 1, &peer->address, 0, NULL) != 1)
        return weft_decline("the provider %s refuses the address of %s", ours->provider, label);
    peer->packet_size = weft_min(theirs->packet_size, self->packet_size);
    return WEFT_SUCCESS;
}

static int start(ofi_transport *self)
{
    static const char *const names[] = {OFI_FUNCTIONS(LIBRARY_NAME) NULL};
    static const net_ops ops = {connect_endpoint, send_datagram};
    STAILQ_INIT(&self->unposted);
    set_environment();
    WEFT_TRY(weft_library_load("libfabric.so.1", names, &libfabric));
    WEFT_TRY(choose_provider(self));
    WEFT_TRY(make_objects(self));
    WEFT_TRY(open_datagrams(self));
    WEFT_TRY(limit_sleeps());
    WEFT_TRY(publish_address(self));
    weft_net_open(&self->net, &ops, sizeof(ofi_endpoint));
    weft_log(self->component, 1, "provider %s, domain %s, completion format %s, %s RMA",
             provider_of(self->info), self->info->domain_attr->name, formats[self->format].name,
             self->granted & FI_RMA ? "with" : "without");
    return WEFT_SUCCESS;
}

/* Only the endpoint can leave something behind a process: the file of the provider shm. */
static void close_endpoint(ofi_transport *self)
{
    if (self->endpoint)
        fi_close(&self->endpoint->fid);
    self->endpoint = NULL;
}

int weft_ofi_open(ofi_transport *self)
{
    signal_actions saved;
    weft_library_save_signals(&saved);
    int result = start(self);
    weft_library_restore_signals(&saved);
    if (result != WEFT_SUCCESS)
        close_endpoint(self);
    return result;
}

void weft_ofi_close(ofi_transport *self)
{
    weft_net_close(&self->net);
    close_endpoint(self);
}

int weft_ofi_register(ofi_transport *self, void *memory, size_t bytes, uint64_t access,
                      struct fid_mr **region)
{
    static uint32_t latest_key;
    int error = fi_mr_reg(self->domain, memory, bytes, access, 0, ++latest_key, 0, region, NULL);
    if (error || !(self->info->domain_attr->mr_mode & FI_MR_ENDPOINT))
        return error;
    if ((error = fi_mr_bind(*region, &self->endpoint->fid, 0)) || (error = fi_mr_enable(*region)))
        fi_close(&(*region)->fid);
    return error;
}
