/* What a transport keeps for each process that it has met. */
#ifndef SUPPORT_PEERS_H
#define SUPPORT_PEERS_H

#include <stdlib.h>
#include <string.h>
#include <weft/process.h>

typedef struct peer_table {
    void **records; /* by process; they never move */
    weft_proc room;
} peer_table;

static inline void *peer_table_find(const peer_table *table, weft_proc proc)
{
    return proc < table->room ? table->records[proc] : NULL;
}

/* The record of a process, zeroed if it is new. NULL where memory has run out. */
static inline void *peer_table_get(peer_table *table, weft_proc proc, size_t record_bytes)
{
    if (WEFT_UNLIKELY(proc >= table->room)) {
        weft_proc room = proc + proc / 2 + 1;
        void **grown = reallocarray(table->records, (size_t)room, sizeof *grown);
        if (!grown)
            return NULL;
        memset(grown + table->room, 0, (size_t)(room - table->room) * sizeof *grown);
        *table = (peer_table){grown, room};
    }
    if (WEFT_UNLIKELY(!table->records[proc]))
        table->records[proc] = calloc(1, record_bytes);
    return table->records[proc];
}

#define FOR_EACH_PEER(type, name, table)                                                           \
    for (weft_proc name##_proc = 0; name##_proc < (table)->room; name##_proc++)                    \
        for (type *name = (table)->records[name##_proc]; name; name = NULL)

#endif
