/* The Wait, Test and Request_get_status families. */
#include <stdio.h>
#include <weft/util.h>

#include "mpi/errors/raise.h"
#include "mpi/pt2pt/requests.h"
#include "progress/progress.h"
#include "progress/request.h"
#include "util/text.h"

typedef enum manner { COLLECT, INSPECT } manner;

static inline bool is_active(const weft_request *request)
{
    return request && request->active;
}

static inline bool is_finished(const weft_request *request)
{
    return is_active(request) && request->done;
}

static inline bool is_unfinished(const weft_request *request)
{
    return is_active(request) && !request->done;
}

static __attribute__((noinline)) int examine(weft_request *request, manner how)
{
    int error = request->status.error;
    if (request->failure)
        weft_set_message("%s", request->failure);
    if (how == COLLECT)
        weft_request_result(request);
    if (!error) {
        error = request->ops->query(request);
        request->status.error = WEFT_SUCCESS;
    }
    if (error)
        weft_blame(request->owner);
    return error;
}

/* Gives the status and the error of a finished request. Collecting frees it, unless it is
   persistent. `status` may be NULL. */
WEFT_ALWAYS_INLINE int finish(weft_request **handle, weft_status *status, manner how)
{
    weft_request *request = *handle;
    int error = WEFT_SUCCESS;
    if (WEFT_UNLIKELY(request->status.error || request->ops->query))
        error = examine(request, how);
    if (status)
        weft_status_copy(status, &request->status);
    if (how == COLLECT && request == weft_sent_request) {
        *handle = NULL;
        weft_object_retract(&request->object);
    } else if (how == COLLECT) {
        request->active = false;
        if (!request->persistent) {
            *handle = NULL;
            weft_object_retract(&request->object);
            int freed = weft_request_drop(request);
            error = error ? error : freed;
        } else {
            weft_request_end_async(request);
        }
    }
    if (status)
        status->error = error;
    return error;
}

WEFT_ALWAYS_INLINE int finish_if_active(weft_request **handle, weft_status *status, manner how)
{
    if (WEFT_LIKELY(is_active(*handle)))
        return finish(handle, status, how);
    if (status)
        *status = WEFT_EMPTY_STATUS;
    return WEFT_SUCCESS;
}

int weft_wait_one(weft_request **request, weft_status *status)
{
    if (is_unfinished(*request))
        weft_request_await(*request);
    return finish_if_active(request, status, COLLECT);
}

static inline int test_one(weft_request **request, bool *done, weft_status *status, manner how)
{
    if (is_unfinished(*request))
        weft_progress_or_yield();
    *done = !is_unfinished(*request);
    return *done ? finish_if_active(request, status, how) : WEFT_SUCCESS;
}

int weft_test_one(weft_request **request, bool *done, weft_status *status)
{
    return test_one(request, done, status, COLLECT);
}

int weft_request_get_status(weft_request *request, bool *done, weft_status *status)
{
    return test_one(&request, done, status, INSPECT);
}

typedef struct request_list {
    weft_request **requests;
    int count;
    int place; /* where the last look at it stopped */
} request_list;

static void describe_list(void *subject, weft_report *report)
{
    const request_list *list = subject;
    for (int place = 0; place < list->count; place++)
        if (is_unfinished(list->requests[place]))
            list->requests[place]->ops->describe(list->requests[place], report);
}

/* The message of a call on several requests is that of the first one that failed. */
typedef struct failures {
    bool any;
    char message[WEFT_MESSAGE_BYTES];
} failures;

static __attribute__((cold)) void note_failure(failures *seen, int place)
{
    if (!seen->any)
        snprintf(seen->message, sizeof seen->message, "request %d of the array: %.2000s", place,
                 weft_message());
    seen->any = true;
}

static inline int verdict(const failures *seen)
{
    return WEFT_UNLIKELY(seen->any) ? weft_error(WEFT_ERR_IN_STATUS, "%s", seen->message)
                                    : WEFT_SUCCESS;
}

/* After any error but a truncation, the other requests may never end. */
static inline bool has_broken_down(const weft_request *request)
{
    return is_finished(request) && WEFT_UNLIKELY(request->status.error) &&
           request->status.error != WEFT_ERR_TRUNCATE;
}

static inline bool all_are_settled(void *subject)
{
    request_list *list = subject;
    for (; list->place < list->count; list->place++) {
        const weft_request *request = list->requests[list->place];
        if (is_unfinished(request))
            return false;
        if (has_broken_down(request))
            break;
    }
    return true;
}

WEFT_ALWAYS_INLINE int finish_all(request_list list, weft_status *statuses, manner how)
{
    failures seen;
    seen.any = false;
    for (int place = 0; place < list.count; place++) {
        weft_status *status = statuses ? &statuses[place] : NULL;
        if (WEFT_UNLIKELY(is_unfinished(list.requests[place]))) {
            if (status)
                status->error = WEFT_ERR_PENDING;
        } else if (WEFT_UNLIKELY(finish_if_active(&list.requests[place], status, how))) {
            note_failure(&seen, place);
        }
    }
    return verdict(&seen);
}

static bool any_has_broken_down(request_list list)
{
    for (int place = list.place; place < list.count; place++)
        if (has_broken_down(list.requests[place]))
            return true;
    return false;
}

int weft_wait_all(int count, weft_request **requests, weft_status *statuses)
{
    static const weft_condition settled = {all_are_settled, describe_list};
    request_list list = {requests, count, 0};
    if (!all_are_settled(&list) && !any_has_broken_down(list))
        weft_wait(&settled, &list);
    list = (request_list){requests, count, 0};
    return statuses ? finish_all(list, statuses, COLLECT) : finish_all(list, NULL, COLLECT);
}

static inline int test_all(request_list list, bool *done, weft_status *statuses, manner how)
{
    if (!all_are_settled(&list)) {
        weft_progress_or_yield();
    }
    *done = all_are_settled(&list);
    if (!*done)
        return WEFT_SUCCESS;
    for (int place = list.place; place < list.count; place++)
        *done &= !is_unfinished(list.requests[place]);
    return finish_all(list, statuses, how);
}

int weft_test_all(int count, weft_request **requests, bool *done, weft_status *statuses)
{
    return test_all((request_list){requests, count, 0}, done, statuses, COLLECT);
}

int weft_request_get_status_all(int count, weft_request *const *requests, bool *done,
                                weft_status *statuses)
{
    return test_all((request_list){(weft_request **)requests, count, 0}, done, statuses, INSPECT);
}

/* Whether one is finished, and then `place` is the first; or none is active, and it is `count`. */
static bool nothing_to_wait_for(void *subject)
{
    request_list *list = subject;
    bool any_active = false;
    for (list->place = 0; list->place < list->count; list->place++) {
        if (is_finished(list->requests[list->place]))
            return true;
        any_active |= is_active(list->requests[list->place]);
    }
    return !any_active;
}

static void wait_for_any(request_list *list)
{
    weft_wait(&(const weft_condition){nothing_to_wait_for, describe_list}, list);
}

static bool look_for_any(request_list *list)
{
    if (nothing_to_wait_for(list))
        return true;
    weft_progress_or_yield();
    return nothing_to_wait_for(list);
}

static int finish_first(request_list list, int *index, weft_status *status, manner how)
{
    weft_request *none = NULL;
    *index = list.place < list.count ? list.place : WEFT_UNDEFINED;
    return finish_if_active(*index < 0 ? &none : &list.requests[list.place], status, how);
}

int weft_wait_any(int count, weft_request **requests, int *index, weft_status *status)
{
    request_list list = {requests, count, 0};
    wait_for_any(&list);
    return finish_first(list, index, status, COLLECT);
}

static int test_any(request_list list, int *index, bool *done, weft_status *status, manner how)
{
    *index = WEFT_UNDEFINED;
    *done = look_for_any(&list);
    return *done ? finish_first(list, index, status, how) : WEFT_SUCCESS;
}

int weft_test_any(int count, weft_request **requests, int *index, bool *done, weft_status *status)
{
    return test_any((request_list){requests, count, 0}, index, done, status, COLLECT);
}

int weft_request_get_status_any(int count, weft_request *const *requests, int *index, bool *done,
                                weft_status *status)
{
    request_list list = {(weft_request **)requests, count, 0};
    return test_any(list, index, done, status, INSPECT);
}

static int finish_some(request_list list, int *found, int *indices, weft_status *statuses,
                       manner how)
{
    failures seen;
    seen.any = false;
    *found = list.place < list.count ? 0 : WEFT_UNDEFINED;
    for (int place = list.place; place < list.count; place++) {
        if (!is_finished(list.requests[place]))
            continue;
        if (finish(&list.requests[place], statuses ? &statuses[*found] : NULL, how))
            note_failure(&seen, place);
        indices[(*found)++] = place;
    }
    return verdict(&seen);
}

/* These make progress even when a request is finished already, so that a server which posts its
   receives again cannot starve a client. */
int weft_wait_some(int count, weft_request **requests, int *found, int *indices,
                   weft_status *statuses)
{
    request_list list = {requests, count, 0};
    weft_progress();
    wait_for_any(&list);
    return finish_some(list, found, indices, statuses, COLLECT);
}

static int test_some(request_list list, int *found, int *indices, weft_status *statuses, manner how)
{
    weft_progress();
    *found = 0;
    return look_for_any(&list) ? finish_some(list, found, indices, statuses, how) : WEFT_SUCCESS;
}

int weft_test_some(int count, weft_request **requests, int *found, int *indices,
                   weft_status *statuses)
{
    return test_some((request_list){requests, count, 0}, found, indices, statuses, COLLECT);
}

int weft_request_get_status_some(int count, weft_request *const *requests, int *found, int *indices,
                                 weft_status *statuses)
{
    request_list list = {(weft_request **)requests, count, 0};
    return test_some(list, found, indices, statuses, INSPECT);
}
