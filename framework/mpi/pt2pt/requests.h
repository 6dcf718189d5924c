/* MPI's calls on requests. An array of statuses may be NULL. */
#ifndef WEFT_MPI_PT2PT_REQUESTS_H
#define WEFT_MPI_PT2PT_REQUESTS_H

#include <weft/request.h>

#include "object/arguments.h"

/* The one request of all sends that MPI_Isend has finished at once. It is always done and active,
   is never freed, and holds no reference for its handles. */
extern weft_request *weft_sent_request;

int weft_start(weft_request **request);
int weft_startall(int count, weft_request **requests);
int weft_cancel(weft_request *request);
int weft_request_free(weft_request **request);
int weft_test_cancelled(const weft_status *status, bool *cancelled);
int weft_status_set_cancelled(weft_status *status, bool cancelled);

int weft_wait_one(weft_request **request, weft_status *status);
int weft_wait_all(int count, weft_request **requests, weft_status *statuses);
int weft_wait_any(int count, weft_request **requests, int *index, weft_status *status);
int weft_wait_some(int count, weft_request **requests, int *found, int *indices,
                   weft_status *statuses);

int weft_test_one(weft_request **request, bool *done, weft_status *status);
int weft_test_all(int count, weft_request **requests, bool *done, weft_status *statuses);
int weft_test_any(int count, weft_request **requests, int *index, bool *done, weft_status *status);
int weft_test_some(int count, weft_request **requests, int *found, int *indices,
                   weft_status *statuses);

int weft_request_get_status(weft_request *request, bool *done, weft_status *status);
int weft_request_get_status_all(int count, weft_request *const *requests, bool *done,
                                weft_status *statuses);
int weft_request_get_status_any(int count, weft_request *const *requests, int *index, bool *done,
                                weft_status *status);
int weft_request_get_status_some(int count, weft_request *const *requests, int *found, int *indices,
                                 weft_status *statuses);

int weft_grequest_start(weft_grequest_query_closure query, weft_grequest_free_closure free,
                        weft_grequest_cancel_closure cancel, void *state, weft_request **request);
int weft_grequest_complete(weft_request *request);

#endif
