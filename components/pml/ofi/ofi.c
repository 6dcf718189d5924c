/* Messages matched by a libfabric provider, for networks that match in hardware. */
#include "ofi.h"

#include <stdlib.h>
#include <weft/util.h>

enum { MIN_TAG_BITS = 48 };

/* How long a provider without a wait object is polled without a pause after a completion. */
static const int64_t BUSY_NS = 100 * WEFT_MILLISECOND;

static ofi_operation_list free_messages = STAILQ_HEAD_INITIALIZER(free_messages);
static bool has_worked;

message *message_new(tagged_op *op)
{
    message *self = (message *)STAILQ_FIRST(&free_messages);
    if (self) {
        STAILQ_REMOVE_HEAD(&free_messages, link);
    } else if (!(self = malloc(sizeof *self))) {
        (void)weft_out_of_memory();
        return NULL;
    }
    self->op = op;
    self->packed = NULL;
    self->is_posted = self->awaits_ack = false;
    return self;
}

void message_free(message *self)
{
    if (self->packed)
        free(self->packed);
    STAILQ_INSERT_HEAD(&free_messages, &self->operation, link);
}

static bool poll_ofi(void)
{
    bool worked = weft_ofi_poll(&ofi);
    if (WEFT_UNLIKELY(receives_need_polling))
        worked |= poll_receives(!worked);
    has_worked |= worked;
    return worked;
}

static int arm(void)
{
    /* The provider does not tell when a long message is moving, but one that has been started by
       now probably is. */
    static int64_t busy_until;
    if (has_worked && ofi.wait_descriptor < 0)
        busy_until = weft_now() + BUSY_NS;
    ofi.transfers = busy_until && weft_now() < busy_until;
    /* A message that arrives during a peek makes no completion, and so wakes nobody. */
    bool must_poll = has_peeked || receives_need_polling;
    has_worked = has_peeked = false;
    int armed = weft_ofi_arm(&ofi);
    return must_poll && armed >= 0 ? WEFT_ARM_POLL_ME : armed;
}

static bool is_settled(void)
{
    peek_has_completed_others = false;
    return weft_tagged_settled() && !peek_has_completed_others;
}

static weft_source source = {.poll = poll_ofi, .arm = arm, .settled = is_settled};

static int tag_bits_of(const struct fi_info *info)
{
    uint64_t format = info->ep_attr->mem_tag_format;
    return format ? 64 - __builtin_clzll(format) : 64;
}

static const char *refusal(const struct fi_info *info)
{
    bool is_old_tcp = weft_ofi_provider_is(info, "tcp") && !weft_ofi_provider_is(info, "ofi_rxm") &&
                      info->fabric_attr->prov_version < FI_VERSION(206, 0);
    if (is_old_tcp || weft_ofi_provider_is(info, "net,sockets"))
        return "stops receiving behind unexpected messages, so use btl/ofi";
    if (weft_ofi_provider_is(info, "shm,sm2,ofi_rxd"))
        return "mishandles truncated messages, so use btl/ofi";
    if (tag_bits_of(info) < MIN_TAG_BITS || info->domain_attr->cq_data_size < sizeof(uint32_t))
        return "lacks 48 bits of tag or 32 of completion data, so use btl/ofi";
    return NULL;
}

static const uint64_t capabilities[] = {FI_MSG | FI_TAGGED, 0};

ofi_transport ofi = {.net = {.deliver = weft_tagged_deliver, .poll = poll_ofi},
                     .component = &weft_this_component,
                     .capabilities = capabilities,
                     .format = CQ_TAGGED,
                     .packet_size = WEFT_BTL_WHOLE,
                     .refusal = refusal};

/* MPI's tag gives up half of the bits that the provider lacks, and the other fields a quarter. */
static tag_format format_for(int bits)
{
    tag_format format = TAG_FORMAT_64;
    int quarter = (64 - bits) / 4;
    format.tag_bits -= 64 - bits - 2 * quarter;
    format.rank_bits -= quarter;
    format.context_bits -= quarter;
    return format;
}

static int open_ofi(weft_pml_limits *limits)
{
    static const tagged_ops ops = {.launch = launch_send,
                                   .abandon = abandon_send,
                                   .cancel_receive = cancel_receive,
                                   .is_unexpected = is_unexpected,
                                   .discard = discard,
                                   .acknowledged = on_acknowledged};
    if (!weft_component_requested(&weft_this_component))
        return weft_decline("it was not asked for");
    /* By default, tcp stops reading from a peer after 64 unexpected messages, and copies an
       unexpected message of any length rather than wait for its receive. */
    setenv("FI_TCP_MAX_SAVED", "2147483647", false);
    setenv("FI_TCP_MAX_SAVED_SIZE", "131072", false);
    WEFT_TRY(weft_ofi_open(&ofi));
    WEFT_TRY(receives_open());
    int bits = tag_bits_of(ofi.info);
    weft_tagged_open(&ofi.net, &ops, format_for(bits), limits);
    limits->wire_version = 1 << 8 | (uint32_t)bits;
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static void close_ofi(void)
{
    weft_source_remove(&source);
    weft_ofi_close(&ofi);
}

static const weft_param params[] = {
    {"domain", WEFT_PARAM_STRING, "", &ofi.domain_name,
     .help = "The device or interface to use, as fi_info names it; FI_PROVIDER picks the provider"},
    {0}};

static const weft_pml_ops ops = {.open = open_ofi,
                                 .close = close_ofi,
                                 .send = send_and_wait,
                                 .receive = receive_and_wait,
                                 .start_send = start_send,
                                 .start_receive = start_receive,
                                 .probe = probe,
                                 .start_claimed = start_claimed,
                                 .cancel = weft_tagged_cancel,
                                 .forget = weft_tagged_forget,
                                 .flushed = weft_tagged_flushed};

WEFT_COMPONENT(pml, ofi, .aliases = "cm", .summary = "Matching by a libfabric provider",
               .priority = 5, .params = params, .ops = &ops);
