/* MPI's one-sided calls, besides those that <weft/osc.h> offers to components. */
#ifndef WEFT_MPI_RMA_CALLS_H
#define WEFT_MPI_RMA_CALLS_H

#include <weft/osc.h>

#include "mpi/info/info.h"

int weft_win_create(void *base, int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                    weft_win **win);
int weft_win_allocate(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, void **base,
                      weft_win **win);
int weft_win_allocate_shared(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                             void **base, weft_win **win);
int weft_win_create_dynamic(weft_info *info, weft_comm *comm, weft_win **win);
int weft_win_free(weft_win **win);
int weft_win_get_group(weft_win *win, weft_group **group);
int weft_win_get_info(weft_win *win, weft_info **used);
int weft_win_set_info(weft_win *win, weft_info *info);

int weft_put(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
             int64_t disp, int64_t count, weft_datatype *type, weft_win *win);
int weft_get(void *result, int64_t result_count, weft_datatype *result_type, int rank, int64_t disp,
             int64_t count, weft_datatype *type, weft_win *win);
int weft_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
                    int64_t disp, int64_t count, weft_datatype *type, weft_op *op, weft_win *win);
int weft_get_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type,
                        void *result, int64_t result_count, weft_datatype *result_type, int rank,
                        int64_t disp, int64_t count, weft_datatype *type, weft_op *op,
                        weft_win *win);
int weft_compare_and_swap(const void *origin, const void *compare, void *result,
                          weft_datatype *type, int rank, int64_t disp, weft_win *win);

/* With NULL for `request`, each of these is the plain call. */
int weft_rput(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
              int64_t disp, int64_t count, weft_datatype *type, weft_win *win,
              weft_request **request);
int weft_rget(void *result, int64_t result_count, weft_datatype *result_type, int rank,
              int64_t disp, int64_t count, weft_datatype *type, weft_win *win,
              weft_request **request);
int weft_raccumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
                     int64_t disp, int64_t count, weft_datatype *type, weft_op *op, weft_win *win,
                     weft_request **request);

int weft_win_fence(int assertions, weft_win *win);
int weft_win_post(weft_group *group, int assertions, weft_win *win);
int weft_win_start(weft_group *group, int assertions, weft_win *win);
int weft_win_complete(weft_win *win);
int weft_win_wait(weft_win *win);
int weft_win_test(weft_win *win, bool *flag);

int weft_win_lock(int lock_type, int rank, int assertions, weft_win *win);
int weft_win_unlock(int rank, weft_win *win);
int weft_win_flush_local(int rank, weft_win *win);
int weft_win_flush_all(weft_win *win);
int weft_win_flush_local_all(weft_win *win);
int weft_win_sync(weft_win *win);

int weft_win_attach(weft_win *win, void *base, int64_t bytes);
int weft_win_detach(weft_win *win, const void *base);
int weft_win_shared_query(weft_win *win, int rank, int64_t *size, int64_t *unit, void **base);

#endif
