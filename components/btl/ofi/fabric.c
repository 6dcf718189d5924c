/* Chooses a provider, and makes the libfabric objects of this process. */
#include "fabric.h"

#include <stdlib.h>
#include <string.h>
#include <support/library.h>
#include <weft/component.h>
#include <weft/process.h>

#define OFI_FUNCTIONS(X) X(fi_getinfo) X(fi_dupinfo) X(fi_freeinfo) X(fi_fabric) X(fi_strerror)

#define OFI_TRY(step, call)                                                                        \
    do {                                                                                           \
        int error_ = (call);                                                                       \
        if (error_)                                                                                \
            return weft_decline("the provider %s cannot %s: %s", provider_of(ofi.info), step,      \
                                ofi_error_text(error_));                                           \
    } while (0)

ofi_fabric ofi = {.wait_descriptor = -1};

static struct {
    OFI_FUNCTIONS(LIBRARY_POINTER)
} library;

static const struct {
    const char *name;
    enum fi_cq_format format;
    size_t entry_bytes;
} formats[] = {
    [CONTEXT] = {"context", FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry)},
    [MSG] = {"msg", FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry)},
    [DATA] = {"data", FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry)},
    [TAGGED] = {"tagged", FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry)},
};

const char *ofi_error_text(int64_t error)
{
    return library.fi_strerror(abs((int)error));
}

static const char *provider_of(const struct fi_info *info)
{
    return info->fabric_attr->prov_name;
}

/* A name such as "tcp;ofi_rxm" starts with the provider that reaches the network. */
static bool is_software(const struct fi_info *info)
{
    static const char *const names[] = {"tcp", "net", "udp", "sockets", "shm", "sm2"};
    size_t length = strcspn(provider_of(info), ";");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == length && strncmp(provider_of(info), names[i], length) == 0)
            return true;
    return false;
}

/* 0 rules it out. Among equals, libfabric lists the better first. */
static int merit_of(const struct fi_info *info, const ofi_wishes *wishes)
{
    const char *domain = info->domain_attr->name;
    if ((wishes->needs_hardware && is_software(info)) ||
        (*wishes->domain && strcmp(domain, wishes->domain) != 0))
        return 0;
    if (!is_software(info))
        return 4;
    bool stays_on_node = strcmp(domain, "lo") == 0 || info->addr_format == FI_ADDR_STR;
    if (stays_on_node != (weft_our_job->node_count == 1))
        return 1;
    return info->addr_format == FI_SOCKADDR_IN6 ? 2 : 3;
}

static int choose_among(uint64_t capabilities, const ofi_wishes *wishes)
{
    struct fi_info *hints = library.fi_dupinfo(NULL), *all = NULL, *best = NULL;
    if (!hints)
        return weft_out_of_memory();
    hints->caps = capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL; /* no thread competes with ours */
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    library.fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &all);
    for (struct fi_info *each = all; each; each = each->next)
        if (merit_of(each, wishes) > (best ? merit_of(best, wishes) : 0))
            best = each;
    ofi.info = best ? library.fi_dupinfo(best) : NULL;
    library.fi_freeinfo(all);
    library.fi_freeinfo(hints);
    return best && !ofi.info ? weft_out_of_memory() : WEFT_SUCCESS;
}

static int choose(const ofi_wishes *wishes)
{
    WEFT_TRY(choose_among(FI_MSG | FI_RMA | FI_READ | FI_REMOTE_READ | FI_SEND | FI_RECV, wishes));
    ofi.has_rma = ofi.info != NULL;
    if (!ofi.info)
        WEFT_TRY(choose_among(FI_MSG, wishes));
    const char *named = getenv("FI_PROVIDER");
    if (!ofi.info)
        return weft_decline("libfabric has no %sprovider of reliable datagrams for FI_PROVIDER "
                            "\"%s\" and btl_ofi_domain \"%s\"",
                            wishes->needs_hardware ? "hardware " : "", named ? named : "",
                            wishes->domain);
    ofi.reaches_other_nodes =
        strcmp(provider_of(ofi.info), "shm") != 0 && strcmp(ofi.info->domain_attr->name, "lo") != 0;
    return WEFT_SUCCESS;
}

static int open_queue_as(cq_format format)
{
    struct fi_cq_attr attributes = {.format = formats[format].format, .wait_obj = FI_WAIT_FD};
    ofi.format = format;
    ofi.entry_bytes = formats[format].entry_bytes;
    if (fi_cq_open(ofi.domain, &attributes, &ofi.completions, NULL) == 0) {
        if (fi_control(&ofi.completions->fid, FI_GETWAIT, &ofi.wait_descriptor) != 0)
            ofi.wait_descriptor = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(ofi.domain, &attributes, &ofi.completions, NULL);
}

/* A packet says who sent it and how long it is, so the smallest format serves. */
static int open_queue(cq_format wanted)
{
    int error = open_queue_as(wanted == SMALLEST ? CONTEXT : wanted);
    while (error && wanted == SMALLEST && ofi.format < TAGGED)
        error = open_queue_as(ofi.format + 1);
    return error;
}

static int start(const ofi_wishes *wishes)
{
    static const char *const names[] = {OFI_FUNCTIONS(LIBRARY_NAME) NULL};
    /* Unless told otherwise, this layer posts 70 MB of buffers. */
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", false);
    WEFT_TRY(library_load("libfabric.so.1", names, &library));
    WEFT_TRY(choose(wishes));
    struct fi_av_attr table = {.type = FI_AV_TABLE, .count = (size_t)weft_our_job->size + 64};
    OFI_TRY("open its fabric", library.fi_fabric(ofi.info->fabric_attr, &ofi.fabric, NULL));
    OFI_TRY("open its domain", fi_domain(ofi.fabric, ofi.info, &ofi.domain, NULL));
    OFI_TRY("make an address vector", fi_av_open(ofi.domain, &table, &ofi.addresses, NULL));
    OFI_TRY("make a completion queue", open_queue(wishes->format));
    OFI_TRY("make an endpoint", fi_endpoint(ofi.domain, ofi.info, &ofi.endpoint, NULL));
    OFI_TRY("bind its address vector", fi_ep_bind(ofi.endpoint, &ofi.addresses->fid, 0));
    OFI_TRY("bind its completion queue",
            fi_ep_bind(ofi.endpoint, &ofi.completions->fid, FI_TRANSMIT | FI_RECV));
    OFI_TRY("enable its endpoint", fi_enable(ofi.endpoint));
    weft_log(&weft_this_component, 1, "provider %s, domain %s, completion format %s, %s RMA",
             provider_of(ofi.info), ofi.info->domain_attr->name, formats[ofi.format].name,
             ofi.has_rma ? "with" : "without");
    return WEFT_SUCCESS;
}

int ofi_open(const ofi_wishes *wishes)
{
    signal_actions saved;
    signal_actions_save(&saved);
    int result = start(wishes);
    signal_actions_restore(&saved);
    if (result != WEFT_SUCCESS)
        ofi_close();
    return result;
}

/* Only the endpoint can leave something behind a process: the file of the provider shm. */
void ofi_close(void)
{
    if (ofi.endpoint)
        fi_close(&ofi.endpoint->fid);
    ofi.endpoint = NULL;
}

int ofi_register(void *memory, size_t bytes, uint64_t access, struct fid_mr **region)
{
    static uint32_t latest_key;
    int error = fi_mr_reg(ofi.domain, memory, bytes, access, 0, ++latest_key, 0, region, NULL);
    if (error || !(ofi.info->domain_attr->mr_mode & FI_MR_ENDPOINT))
        return error;
    if ((error = fi_mr_bind(*region, &ofi.endpoint->fid, 0)) || (error = fi_mr_enable(*region)))
        fi_close(&(*region)->fid);
    return error;
}
