/* The life of a request in the pool, inline for the calls that handle one for each message. */
#ifndef WEFT_PROGRESS_REQUEST_H
#define WEFT_PROGRESS_REQUEST_H

#include <weft/request.h>

#include "object/pool.h"

extern weft_pool weft_request_pool;

#define WEFT_EMPTY_STATUS ((weft_status){.source = WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG})

/* As weft_request_new. */
static inline weft_request *weft_request_take(const weft_request_ops *ops, weft_object *owner)
{
    weft_request *request = weft_pool_take(&weft_request_pool);
    if (WEFT_UNLIKELY(!request))
        return NULL;
    weft_request_init(request, ops);
    request->persistent = false;
    request->owner = owner;
    if (owner)
        weft_retain(owner);
    return request;
}

/* A request of the program's counts as pending work until it is collected or freed. */
static inline void weft_request_begin_async(weft_request *request)
{
    request->is_async = true;
    weft_async_begin();
}

static inline void weft_request_end_async(weft_request *request)
{
    if (WEFT_UNLIKELY(request->is_async)) {
        request->is_async = false;
        weft_async_end();
    }
}

/* Frees what a request holds, and gives the result of its `destroy`. */
int weft_request_clear(weft_request *request);

/* As weft_release, but with the result of the request's `destroy`. */
static inline int weft_request_drop(weft_request *request)
{
    if (WEFT_UNLIKELY(--request->object.references))
        return WEFT_SUCCESS;
    int result = WEFT_SUCCESS;
    weft_request_end_async(request);
    if (request->ops->destroy || WEFT_UNLIKELY(request->failure || request->object.metadata))
        result = weft_request_clear(request);
    else if (request->owner)
        weft_release(request->owner);
    weft_pool_put(&weft_request_pool, &request->object);
    return result;
}

/* Waits until the request is done, and leaves its result in it. */
void weft_request_await(weft_request *request);

#endif
