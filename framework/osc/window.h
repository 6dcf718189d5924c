/* A window: its memory, its component and the state of its epochs. */
#ifndef WEFT_OSC_WINDOW_H
#define WEFT_OSC_WINDOW_H

#include <sys/queue.h>
#include <weft/osc.h>
#include <weft/table.h>

struct weft_win {
    weft_object object;
    weft_osc *osc;
    int size;

    /* The epochs, which mpi/rma/ keeps. */
    int direct_size;                    /* `size` given osc->direct, and otherwise 0 */
    struct weft_target *direct_targets; /* by rank, given osc->direct */
    bool fenced;                        /* the last fence may have opened an epoch */
    bool accessed;                      /* since the last fence */
    bool stored;        /* a put or an accumulate has been made since the last memory fence */
    uint8_t locked_all; /* the weft_epoch of MPI_Win_lock_all */
    uint8_t calls;      /* counts the calls that may be part of a polling loop */
    bool shares_memory; /* the program may hold pointers to other ranks' parts */
    int lock_count;     /* targets that are locked, or being locked or unlocked */
    struct weft_partners *started, *posted; /* NULL outside such an epoch */
    SLIST_HEAD(, weft_target) targets;      /* those that have been in an epoch */
    weft_table target_table;                /* the same by rank, unless osc->direct */

    weft_comm *comm;
    int flavor;
    bool on_one_node;
    int64_t accumulate_granularity;
    weft_win_part own_part;
    /* By rank. It may be NULL where the window spans nodes and all ranks have our size and unit. */
    weft_win_part *parts;
    weft_segment segment; /* holds the allocated parts on one node */
    void *private_memory; /* holds our allocated part otherwise */
    struct weft_attached {
        weft_regions *regions;
        int64_t capacity;
    } attached, attached_empty; /* an empty region may lie inside another, so it is kept apart */
};

/* What one rank asks of a new window. */
typedef struct weft_win_args {
    int flavor;
    void *base; /* for WEFT_WIN_FLAVOR_CREATE */
    int64_t bytes, unit;
    int64_t alignment; /* of allocated memory: 0, or a power of two */
    int64_t accumulate_granularity;
    bool noncontiguous; /* the parts of a shared window need not be adjacent */
} weft_win_args;

/* These three are collective. The first allocates the memory and describes the parts, the second
   makes `parts` if it is NULL, and the third opens the best component. */
int weft_win_lay_out(weft_win *win, const weft_win_args *args);
int weft_win_gather_parts(weft_win *win);
int weft_osc_select(weft_win *win);

const char *weft_win_component_name(const weft_win *win);

/* A part that has this rank's size and unit. Its addresses may be another rank's. */
static inline const weft_win_part *weft_win_part_like(const weft_win *win, int rank)
{
    return win->parts ? &win->parts[rank] : &win->own_part;
}

int weft_win_check_range(const weft_win *win, const weft_access *access);

/* The last region that starts at or before an address, or NULL. A NULL set is empty. */
const struct weft_region *weft_regions_find(const weft_regions *tree, uintptr_t address);

#endif
