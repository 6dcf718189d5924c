/* Chooses a provider and a network adapter among those that libfabric offers. */
#include "private.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

bool weft_ofi_provider_is(const struct fi_info *info, const char *names)
{
    for (const char *layer = provider_of(info); *layer; layer += strspn(layer, ";")) {
        size_t length = strcspn(layer, ";");
        for (const char *name = names; *name; name += strspn(name, ",")) {
            if (strcspn(name, ",") == length && strncmp(name, layer, length) == 0)
                return true;
            name += strcspn(name, ",");
        }
        layer += length;
    }
    return false;
}

/* A machine that has one of these fabrics was built around it, and its verbs adapter, which
   libfabric may list first, is for storage. */
static int provider_rank(const struct fi_info *info)
{
    if (!ofi_is_software(info))
        return weft_ofi_provider_is(info, "cxi,efa,opx,psm2") ? 5 : 4;
    bool stays_on_node =
        strcmp(info->domain_attr->name, "lo") == 0 || info->addr_format == FI_ADDR_STR;
    if (stays_on_node != (weft_our_job->node_count == 1))
        return 1;
    return info->addr_format == FI_SOCKADDR_IN6 ? 2 : 3;
}

static int64_t link_speed(const struct fi_info *info)
{
    return info->nic && info->nic->link_attr ? (int64_t)info->nic->link_attr->speed : 0;
}

/* Whether all the processors that we may run on are local to the adapter. */
static bool is_near(const struct fi_info *info)
{
    cpu_set_t ours;
    if (!info->nic || !info->nic->bus_attr || info->nic->bus_attr->bus_type != FI_BUS_PCI ||
        sched_getaffinity(0, sizeof ours, &ours) != 0)
        return false;
    const struct fi_pci_attr *pci = &info->nic->bus_attr->attr.pci;
    char path[80], ranges[1024] = "";
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%04x:%02x:%02x.%x/local_cpulist",
             pci->domain_id, pci->bus_id, pci->device_id, pci->function_id);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    (void)!fgets(ranges, sizeof ranges, file);
    fclose(file);
    for (char *rest = ranges; *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_CLR(cpu, &ours);
    }
    return CPU_COUNT(&ours) == 0;
}

/* With shared receive queues, verbs lists each adapter twice: for RC and for XRC connections. */
static bool is_xrc(const struct fi_info *info)
{
    return strstr(info->domain_attr->name, "-xrc") != NULL;
}

/* Positive if the first is better, and 0 if they are equal. Among equal providers, the interfaces
   of a software provider, and the kinds of connection, libfabric lists the better first. */
static int64_t compare(const struct fi_info *later, const struct fi_info *earlier)
{
    if (provider_rank(later) != provider_rank(earlier))
        return provider_rank(later) - provider_rank(earlier);
    if (ofi_is_software(later) || is_xrc(later) != is_xrc(earlier) ||
        strcmp(provider_of(later), provider_of(earlier)) != 0)
        return -1;
    if (link_speed(later) != link_speed(earlier))
        return link_speed(later) - link_speed(earlier);
    return is_near(later) - is_near(earlier);
}

enum { MAX_EQUALS = 32 };

/* The best entries so far, one for each adapter. */
typedef struct selection {
    struct fi_info *equals[MAX_EQUALS];
    int count;
    char refusal[OFI_TEXT_BYTES];
} selection;

static void consider(const ofi_transport *self, selection *best, struct fi_info *info)
{
    const char *domain = info->domain_attr->name;
    if ((self->needs_hardware && ofi_is_software(info)) ||
        (*self->domain_name && strcmp(domain, self->domain_name) != 0))
        return;
    const char *refusal = self->refusal ? self->refusal(info) : NULL;
    if (refusal) {
        snprintf(best->refusal, sizeof best->refusal, "; the provider %s %s", provider_of(info),
                 refusal);
        return;
    }
    int64_t order = best->count ? compare(info, best->equals[0]) : 1;
    if (order > 0)
        best->count = 0;
    for (int i = 0; i < best->count; i++)
        if (strcmp(best->equals[i]->domain_attr->name, domain) == 0)
            return;
    if (order >= 0 && best->count < MAX_EQUALS)
        best->equals[best->count++] = info;
}

static int choose_among(ofi_transport *self, uint64_t capabilities, selection *best)
{
    struct fi_info *hints = libfabric.fi_dupinfo(NULL), *all = NULL;
    if (!hints)
        return weft_out_of_memory();
    hints->caps = self->granted = capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL; /* no thread competes with ours */
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | (self->can_register_buffers ? FI_MR_LOCAL : 0);
    libfabric.fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &all);
    for (struct fi_info *each = all; each; each = each->next)
        consider(self, best, each);
    if (best->count)
        self->info = libfabric.fi_dupinfo(best->equals[weft_our_job->local_rank % best->count]);
    libfabric.fi_freeinfo(all);
    libfabric.fi_freeinfo(hints);
    return best->count && !self->info ? weft_out_of_memory() : WEFT_SUCCESS;
}

/* Takes the same provider and adapter with these capabilities. Declines, and keeps the earlier
   choice, if libfabric no longer offers them. */
static int choose_again(ofi_transport *self, uint64_t capabilities)
{
    struct fi_info *earlier = self->info;
    uint64_t granted = self->granted;
    self->info = NULL;
    int result = choose_among(self, capabilities, &(selection){0});
    bool is_same = self->info && strcmp(provider_of(self->info), provider_of(earlier)) == 0 &&
                   strcmp(self->info->domain_attr->name, earlier->domain_attr->name) == 0;
    libfabric.fi_freeinfo(is_same ? earlier : self->info);
    if (is_same)
        return WEFT_SUCCESS;
    self->info = earlier;
    self->granted = granted;
    return result == WEFT_SUCCESS ? WEFT_DECLINED : result;
}

/* Without a shared receive queue, rxm over verbs posts buffers for each peer. It also crashes, up
   to libfabric 2.6, if a peer's last message and its exit both arrive within one poll. We ask
   libfabric again, since it then leaves out the adapters that have no such queue. */
static int share_receive_queue(ofi_transport *self)
{
    static const char variable[] = "FI_OFI_RXM_USE_SRX";
    if (strcmp(provider_of(self->info), "verbs;ofi_rxm") != 0 || getenv(variable))
        return WEFT_DECLINED;
    setenv(variable, "1", false);
    int result = choose_again(self, self->granted);
    if (result != WEFT_SUCCESS)
        unsetenv(variable);
    return result;
}

static int add_optional_features(ofi_transport *self)
{
    uint64_t extra = self->extra_capabilities ? self->extra_capabilities(self->info) : 0;
    int result = share_receive_queue(self);
    if (extra && result != WEFT_ERR_NO_MEM)
        result = choose_again(self, self->granted | extra);
    return result == WEFT_DECLINED ? WEFT_SUCCESS : result;
}

int choose_provider(ofi_transport *self)
{
    selection best = {0};
    for (const uint64_t *wanted = self->capabilities; *wanted && !self->info; wanted++)
        WEFT_TRY(choose_among(self, *wanted, &best));
    if (self->info)
        return add_optional_features(self);
    const char *named = getenv("FI_PROVIDER");
    return weft_decline("libfabric has no %sprovider of reliable datagrams for FI_PROVIDER \"%s\" "
                        "and %s_ofi_domain \"%s\"%s",
                        self->needs_hardware ? "hardware " : "", named ? named : "",
                        self->component->framework, self->domain_name, best.refusal);
}
