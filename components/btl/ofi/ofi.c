/* The transport over libfabric. Packets land in posted buffers that are never too short, as
   providers differ on truncation and on unexpected messages. The receiver reads bulk data by RMA.
 */
#include "fabric.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <stdio.h>
#include <stdlib.h>
#include <support/envelopes.h>
#include <support/hardware.h>

enum {
    MOST_UNDER_WAY = 32, /* packets to one peer */
    RECEIVE_BUFFERS = 32,
    ENTRIES_A_POLL = 16,
    TEXT_BYTES = 256,
};

typedef struct ofi_card {
    char provider[32];
    int64_t packet_size;
    char name[TEXT_BYTES]; /* cut to its length */
} ofi_card;

typedef struct ofi_peer {
    correspondent base;
    fi_addr_t address;
    int64_t packet_size;
} ofi_peer;

typedef struct operation {
    struct fi_context2 providers_part;
    enum { SEND, RECEIVE, READ } kind;
    struct operation *next; /* among the spare or the refused */
    ofi_peer *peer;
    struct fid_mr *region;
    union {
        envelope head; /* its payload follows */
        struct {
            weft_btl_bulk *bulk;
            uint64_t address, key;
        } read;
    };
} operation;

static ofi_wishes wishes;
static int64_t eager_limit, packet_size;
static ofi_card ours;
static operation *spares;
static operation *refused; /* receives and reads that the provider had no room for */
static bool send_was_refused;

static void push(operation **list, operation *item)
{
    item->next = *list;
    *list = item;
}

static size_t datagram_room(void)
{
    return sizeof(envelope) + (size_t)ours.packet_size;
}

static int new_buffer(int kind, operation **made)
{
    if (!(*made = malloc(offsetof(operation, head) + datagram_room())))
        return weft_out_of_memory();
    (*made)->kind = kind;
    int error = ofi_register(&(*made)->head, datagram_room(), FI_SEND | FI_RECV, &(*made)->region);
    if (!error)
        return WEFT_SUCCESS;
    free(*made);
    return weft_error(WEFT_ERR_OTHER, "libfabric cannot register memory: %s",
                      ofi_error_text(error));
}

static int explain(const ofi_peer *peer, const char *cause)
{
    weft_proc proc = contact_proc(&peer->base.contact);
    const ofi_card *card = weft_card_address(proc, "ofi", NULL);
    char address[TEXT_BYTES] = "";
    fi_av_straddr(ofi.addresses, card->name, address, &(size_t){sizeof address - 1});
    return weft_error(WEFT_ERR_PROC_ABORTED, "libfabric's provider %s has lost %s at %s: %s",
                      ours.provider, weft_proc_label(proc), address, cause);
}

/* `cause` is NULL on success. */
static void finish(operation *item, const char *cause)
{
    contact *peer = item->kind == RECEIVE ? NULL : &item->peer->base.contact;
    int result = peer && cause ? explain(item->peer, cause) : WEFT_SUCCESS;
    if (item->kind == RECEIVE) {
        push(&refused, item);
    } else if (item->kind == SEND) {
        --*(item->head.notice ? &peer->notices : &peer->packets);
        push(&spares, item);
        if (cause)
            contact_fail(peer);
    } else {
        weft_btl_bulk *bulk = item->read.bulk;
        fi_close(&item->region->fid);
        free(item);
        bulk->done(bulk, result);
    }
}

static void post(operation *item)
{
    void *descriptor = fi_mr_desc(item->region);
    ssize_t error;
    if (item->kind == RECEIVE) {
        error =
            fi_recv(ofi.endpoint, &item->head, datagram_room(), descriptor, FI_ADDR_UNSPEC, item);
    } else if (item->peer->base.contact.heard == GOODBYE) {
        error = -FI_ENOTCONN;
    } else {
        const weft_cursor *data = &item->read.bulk->data;
        error = fi_read(ofi.endpoint, weft_cursor_address(data), (size_t)weft_cursor_left(data),
                        descriptor, item->peer->address, item->read.address, item->read.key, item);
    }
    if (error == -FI_EAGAIN)
        push(&refused, item);
    else if (error)
        finish(item, ofi_error_text(error));
}

static int send_datagram(ofi_peer *peer, notice what, const weft_btl_header *header,
                         weft_cursor *payload)
{
    operation *item = spares;
    if (item)
        spares = item->next;
    else
        WEFT_TRY(new_buffer(SEND, &item));
    weft_cursor rest = *payload;
    envelope_fill(&item->head, &peer->base, header, &rest, peer->packet_size);
    item->head.notice = what;
    item->peer = peer;
    ssize_t error = fi_send(ofi.endpoint, &item->head, sizeof item->head + item->head.bytes,
                            fi_mr_desc(item->region), peer->address, item);
    if (error == -FI_EAGAIN) {
        push(&spares, item);
        send_was_refused = true;
        return WEFT_AGAIN;
    }
    *payload = rest;
    ++*(what ? &peer->base.contact.notices : &peer->base.contact.packets);
    peer->base.sent++;
    if (error)
        finish(item, ofi_error_text(error));
    return WEFT_SUCCESS;
}

static int tell(contact *peer, notice what)
{
    return send_datagram((ofi_peer *)peer, what, &(weft_btl_header){0}, &(weft_cursor){0});
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    ofi_peer *peer = link->state;
    int result = contact_prepare(&peer->base.contact);
    if (WEFT_UNLIKELY(result == WEFT_DECLINED))
        payload->position = payload->end;
    if (WEFT_UNLIKELY(result))
        return result == WEFT_DECLINED ? WEFT_SUCCESS : result;
    if (peer->base.contact.packets >= MOST_UNDER_WAY)
        return WEFT_AGAIN;
    return send_datagram(peer, NO_NOTICE, header, payload);
}

static void take_error(void)
{
    /* The entry is longer in libfabric 2, which may be loaded in place of the one we know. */
    struct fi_cq_err_entry entries[2] = {{0}}, *entry = entries;
    if (fi_cq_readerr(ofi.completions, entry, 0) != 1)
        return;
    char detail[TEXT_BYTES] = "", cause[2 * TEXT_BYTES];
    const char *providers_text =
        fi_cq_strerror(ofi.completions, entry->prov_errno, entry->err_data, detail, sizeof detail);
    bool adds_detail = providers_text && entry->prov_errno && abs(entry->prov_errno) != entry->err;
    snprintf(cause, sizeof cause, "%s%s%s", ofi_error_text(entry->err), adds_detail ? "; " : "",
             adds_detail ? providers_text : "");
    operation *item = entry->op_context;
    /* These name no peer, so there is no call that could fail. */
    if ((!item || item->kind == RECEIVE) && entry->err != FI_ECANCELED)
        weft_log(&weft_this_component, 0, "the provider %s has failed to receive: %s",
                 ours.provider, cause);
    if (item)
        finish(item, cause);
}

/* Each format of entry starts as the next smaller one does. */
static void take_entry(const struct fi_cq_msg_entry *entry)
{
    operation *item = entry->op_context;
    if (item->kind != RECEIVE) {
        finish(item, NULL);
        return;
    }
    envelope_open(&item->head, ofi.format >= MSG ? entry->len : datagram_room());
    post(item);
}

static bool poll_ofi(void)
{
    struct fi_cq_tagged_entry entries[ENTRIES_A_POLL];
    ssize_t count = fi_cq_read(ofi.completions, entries, ENTRIES_A_POLL);
    for (ssize_t i = 0; i < count; i++)
        take_entry((const void *)((const char *)entries + (size_t)i * ofi.entry_bytes));
    if (WEFT_UNLIKELY(count == -FI_EAVAIL))
        take_error();
    operation *again = refused;
    refused = NULL;
    for (operation *item; (item = again);) {
        again = item->next;
        post(item);
    }
    return envelopes_attend() || count > 0 || count == -FI_EAVAIL;
}

static int arm(void)
{
    bool is_blind = ofi.wait_descriptor < 0 || refused || send_was_refused ||
                    contacts_need_attention || envelopes_are_stalled;
    send_was_refused = false;
    if (is_blind)
        return WEFT_ARM_POLL_ME;
    int error = fi_trywait(ofi.fabric, &(struct fid *){&ofi.completions->fid}, 1);
    return !error ? ofi.wait_descriptor : error == -FI_EAGAIN ? WEFT_ARM_BUSY : WEFT_ARM_POLL_ME;
}

static int reach(contact *subject)
{
    ofi_peer *peer = (ofi_peer *)subject;
    const char *label = weft_proc_label(contact_proc(subject));
    size_t bytes;
    const ofi_card *theirs = weft_card_address(contact_proc(subject), "ofi", &bytes);
    if (!theirs || bytes <= offsetof(ofi_card, name))
        return weft_decline("%s does not use libfabric", label);
    if (memcmp(theirs->provider, ours.provider, sizeof ours.provider) != 0)
        return weft_decline("%s uses the provider %.31s, and we use %s: set FI_PROVIDER", label,
                            theirs->provider, ours.provider);
    if (!ofi.reaches_other_nodes && weft_proc_node(contact_proc(subject)) >= 0 &&
        weft_proc_local_rank(contact_proc(subject)) < 0)
        return weft_decline("the provider %s on %s reaches no other node", ours.provider,
                            ofi.info->domain_attr->name);
    if (fi_av_insert(ofi.addresses, theirs->name, 1, &peer->address, 0, NULL) != 1)
        return weft_decline("the provider %s refuses the address of %s", ours.provider, label);
    peer->packet_size =
        theirs->packet_size < ours.packet_size ? theirs->packet_size : ours.packet_size;
    return WEFT_SUCCESS;
}

static int connect_link(weft_btl_link *link)
{
    if (link->peer == weft_our_job->rank)
        return weft_decline("it does not connect a process to itself");
    link->state = contact_of(weft_peer_find(link->peer));
    link->eager_limit = eager_limit;
    return contact_reach(link->state);
}

/* A ticket is the address and the key; the sender's scratch holds the region. */
static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    (void)link;
    struct fid_mr *region;
    char *start = weft_cursor_address(&bulk->data);
    size_t bytes = (size_t)weft_cursor_left(&bulk->data);
    if (!ofi.has_rma || bulk->data.type || bytes > ofi.info->ep_attr->max_msg_size ||
        ofi_register(start, bytes, FI_REMOTE_READ, &region) != 0)
        return WEFT_DECLINED;
    bulk->scratch[0] = (uintptr_t)region;
    ticket->words[0] = ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0;
    ticket->words[1] = fi_mr_key(region);
    ticket->bytes = 2 * sizeof ticket->words[0];
    return WEFT_SUCCESS;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    (void)link;
    fi_close(&((struct fid_mr *)(uintptr_t)bulk->scratch[0])->fid);
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    operation *item = ofi.has_rma && !bulk->data.type ? malloc(sizeof *item) : NULL;
    if (!item)
        return WEFT_DECLINED;
    *item = (operation){
        .kind = READ, .peer = link->state, .read = {bulk, ticket->words[0], ticket->words[1]}};
    if (ofi_register(weft_cursor_address(&bulk->data), (size_t)weft_cursor_left(&bulk->data),
                     FI_READ, &item->region) != 0) {
        free(item);
        return WEFT_DECLINED;
    }
    post(item);
    return WEFT_SUCCESS;
}

/* Beyond its 16 KiB, the layer rxm would need the sender's progress to finish a packet. */
static int64_t providers_packet_size(void)
{
    size_t datagram = strstr(ours.provider, "rxm") ? 16 << 10 : (64 << 10) + sizeof(envelope);
    size_t most = ofi.info->ep_attr->max_msg_size;
    return (int64_t)((datagram < most ? datagram : most) - sizeof(envelope));
}

static int open_ofi(const weft_btl_user *user)
{
    static const contact_ops ops = {sizeof(ofi_peer), reach, tell, poll_ofi};
    wishes.needs_hardware = !weft_component_requested(&weft_this_component);
    if (wishes.needs_hardware)
        WEFT_TRY(rdma_hardware_check(FABRIC_RDMA));
    WEFT_TRY(ofi_open(&wishes));
    envelopes_user = user;
    contacts_start(&ops);
    snprintf(ours.provider, sizeof ours.provider, "%s", ofi.info->fabric_attr->prov_name);
    ours.packet_size = packet_size >= WEFT_BTL_WHOLE ? packet_size
                       : packet_size                 ? WEFT_BTL_WHOLE
                                                     : providers_packet_size();
    for (int i = 0; i < RECEIVE_BUFFERS; i++) {
        operation *item;
        WEFT_TRY(new_buffer(RECEIVE, &item));
        post(item);
    }
    size_t name_bytes = sizeof ours.name;
    int error = fi_getname(&ofi.endpoint->fid, ours.name, &name_bytes);
    if (error)
        return weft_error(WEFT_ERR_OTHER, "libfabric gives no address: %s", ofi_error_text(error));
    WEFT_TRY(weft_card_add("ofi", &ours, offsetof(ofi_card, name) + name_bytes));
    return rdma_hardware_claim();
}

static void close_ofi(void)
{
    contacts_close();
    ofi_close();
}

static const weft_param params[] = {
    {"cq_format", WEFT_PARAM_CHOICE, "smallest", &wishes.format, "The format of completion entries",
     .choices = "smallest,context,msg,data,tagged"},
    {"domain", WEFT_PARAM_STRING, "", &wishes.domain,
     .help = "The device or interface to use, as fi_info names it; FI_PROVIDER picks the provider"},
    {"eager_limit", WEFT_PARAM_SIZE, "64k", &eager_limit,
     "Longer messages wait for their receive, which reads them by RMA", .least = WEFT_BTL_WHOLE},
    {"packet_size", WEFT_PARAM_SIZE, "0", &packet_size,
     "The most payload in one datagram, from 512; 0 suits it to the provider", .most = 1 << 20},
    {0}};

static const weft_btl_ops ops = {.open = open_ofi,
                                 .close = close_ofi,
                                 .connect = connect_link,
                                 .send = send_packet,
                                 .poll = poll_ofi,
                                 .arm = arm,
                                 .flushed = contacts_flush,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw};

WEFT_COMPONENT(btl, ofi, .summary = "libfabric's reliable datagrams and RMA", .priority = 20,
               .params = params, .ops = &ops);
