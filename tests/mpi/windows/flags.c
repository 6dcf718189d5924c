/* A flag is stored once, so that a target which sees it and clears it finds it clear. A hardware
   watchpoint counts the stores. */
// run: -n 1 --mca osc sm
// run: -n 1 --mca osc p2p
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "windows.h"

enum { PUT, RPUT, REPLACE, SWAP, WAYS };

static int watch(void *byte)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof event,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)byte,
                                    .bp_len = HW_BREAKPOINT_LEN_1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

static int64_t stores_seen(int watchpoint)
{
    int64_t count;
    EXPECT(read(watchpoint, &count, sizeof count) == sizeof count);
    return count;
}

static void store(int way, int count, MPI_Datatype type, MPI_Win win)
{
    static const int64_t flag = -1;
    int64_t before;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(way == PUT       ? MPI_Put(&flag, count, type, 0, 0, count, type, win)
       : way == RPUT    ? MPI_Rput(&flag, count, type, 0, 0, count, type, win, &request)
       : way == REPLACE ? MPI_Accumulate(&flag, count, type, 0, 0, count, type, MPI_REPLACE, win)
                        : MPI_Get_accumulate(&flag, count, type, &before, count, type, 0, 0, count,
                                             type, MPI_REPLACE, win));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Win_flush(0, win));
}

int main(void)
{
    start_in_ring();
    const MPI_Datatype types[] = {MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T};
    window open = open_window(false, sizeof(int64_t));
    MPI_Win_lock_all(0, open.win);
    bool can_watch = true;
    for (int turn = 0; turn < WAYS * LENGTH(types) && can_watch; turn++) {
        int way = turn % WAYS, bytes = 1 << turn / WAYS;
        int watchpoint = watch((char *)open.memory + bytes - 1);
        can_watch = watchpoint >= 0;
        if (!can_watch)
            break;
        store(way, 1, types[turn / WAYS], open.win);
        EXPECT_EQUAL(stores_seen(watchpoint), 1);
        store(way, bytes, MPI_BYTE, open.win);
        EXPECT_EQUAL(stores_seen(watchpoint), 2);
        close(watchpoint);
    }
    MPI_Win_unlock_all(open.win);
    close_window(&open);
    MPI_Finalize();
    return can_watch ? 0 : 77;
}
