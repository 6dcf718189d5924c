/* What the files of common/ofi share. */
#ifndef COMMON_OFI_PRIVATE_H
#define COMMON_OFI_PRIVATE_H

#include "ofi.h"

#include <common/net/library.h>
#include <weft/util.h>

#pragma GCC visibility push(hidden)

#define OFI_FUNCTIONS(X) X(fi_getinfo) X(fi_dupinfo) X(fi_freeinfo) X(fi_fabric) X(fi_strerror)

extern struct ofi_library {
    OFI_FUNCTIONS(LIBRARY_POINTER)
} libfabric;

enum { OFI_TEXT_BYTES = 256 };

typedef struct ofi_card {
    char provider[32];
    char uuid[40]; /* empty unless the provider needs one */
    int64_t packet_size;
    char name[OFI_TEXT_BYTES]; /* cut to its length */
} ofi_card;

/* The card of a peer that we are connected to. */
const ofi_card *card_of(const ofi_endpoint *peer);

static inline const char *provider_of(const struct fi_info *info)
{
    return info->fabric_attr->prov_name;
}

/* provider.c: sets self->info and self->granted, or declines. */
int choose_provider(ofi_transport *self);

/* datagram.c */
int open_datagrams(ofi_transport *self);
int send_datagram(net_endpoint *to, net_notice notice, const weft_btl_header *header,
                  weft_cursor *payload);

/* progress.c: from now on no sleep lasts over a second, so that a wake-up which the provider loses
   is only a delay, and check_liveness gets its turn. */
int limit_sleeps(void);

/* liveness.c: while the completion queue is empty. */
void check_liveness(ofi_transport *self);

#pragma GCC visibility pop

#endif
