/* All that tools can see, by index. Entries are only ever added, so an index keeps its meaning. */
#ifndef WEFT_MPI_TOOL_CATALOG_H
#define WEFT_MPI_TOOL_CATALOG_H

#include "mca/instrument.h"
#include "mca/param.h"
#include "mpi/tool/tool.h"

typedef enum weft_t_kind {
    WEFT_T_CVARS,
    WEFT_T_PVARS,
    WEFT_T_EVENTS,
    WEFT_T_CATEGORIES,
    WEFT_T_KINDS
} weft_t_kind;

/* Each item's value is its position. */
struct weft_t_enum {
    const char *name;
    const char *items; /* separated by commas; NULL if there is no enumeration */
};

typedef struct weft_t_entry {
    const char *help;
    int category; /* the one that it is in, or -1 */
    weft_t_enum enumeration;
    const weft_instrument *instrument; /* of a performance variable or an event */
    const weft_param_entry *param;     /* of a control variable, like the next two */
    int scope, count;
    char name[];
} weft_t_entry;

/* Adds what the library has registered since the last call. */
int weft_t_catalog_update(void);

/* Like every function of MPI_T, these three fail unless the interface is initialized. */
int weft_t_count(weft_t_kind kind, int *count);
int weft_t_find(weft_t_kind kind, const char *name, int *index);
int weft_t_entry_at(weft_t_kind kind, int index, weft_t_entry **entry);

/* The entry's enumeration, or NULL. */
weft_t_enum *weft_t_enum_of(weft_t_entry *entry);

#endif
