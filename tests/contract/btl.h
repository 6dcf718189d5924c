/* What the files of the btl contract suite share. */
#ifndef CONTRACT_BTL_H
#define CONTRACT_BTL_H

#include <weft/btl.h>

#include "rules.h"

enum { BULKS = 6 };

/* A header holds the kind, the packet's number from its sender, and the bytes offered to send. */
typedef enum kind { PLAIN, MEETING, PING, TICKET, FETCHED, KINDS } kind;

typedef struct peer {
    weft_btl_link *link;
    uint64_t sent, heard;
    uint64_t arrived[KINDS], awaited[KINDS];
    int owed_echoes;
    weft_btl_ticket tickets[BULKS];
} peer;

extern const weft_btl_ops *btl;
extern peer **peers; /* ends with NULL */
extern bool is_fetching;

#define FOR_EACH_PEER(name, list) for (peer **name##_ = list, *name; (name = *name##_); name##_++)

void require_success(int result, const char *what);
bool is_polling(void);
weft_cursor cursor_over(unsigned char *memory, int64_t bytes, int stride);
bool try_cursor(peer *to, kind what, weft_cursor data);
void poll_once(void);
void send_to(peer *to, kind what, int64_t bytes, int stride);
void await(peer *from, kind what, int count);

/* The rule in btl_bulk.c. */
void moves_bulk_data(void);

#endif
