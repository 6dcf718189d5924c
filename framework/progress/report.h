/* What a waiter waits for, as text. */
#ifndef WEFT_PROGRESS_REPORT_H
#define WEFT_PROGRESS_REPORT_H

#include <weft/wait.h>

enum { WEFT_REPORT_ITEMS = 8 };

/* In place of a process: something that MPI does not know, such as a client that may connect. */
enum { WEFT_OUTSIDER = -2 };

/* In place of a process: another thread of the program, whatever the thread level. */
enum { WEFT_ANOTHER_THREAD = -3 };

/* Start it zeroed. */
struct weft_report {
    int count; /* of all that were added; only the first few are kept */
    bool awaits_outsider, awaits_thread;
    struct {
        int process;
        char text[256];
    } items[WEFT_REPORT_ITEMS];
};

#endif
