/* Contiguous copies of array sections. A request keeps its own: it fills them at each start,
   and copies back what MPI wrote when the program finds it complete. */
#include <stdlib.h>

#include "sections.h"

#include "mpi/pt2pt/requests.h"

typedef struct staging {
    weft_request_ops ops; /* the first of a list has these, in place of its request's */
    const weft_request_ops *own_ops;
    struct staging *next;
    section shape;
    bool is_written;
    _Alignas(max_align_t) char data[]; /* if it is written, then also the data as it was */
} staging;

static char *run_at(const staging *staged, int64_t position)
{
    return staged->shape.base + section_offset(&staged->shape, position);
}

static void copy_in(staging *staged)
{
    const section *shape = &staged->shape;
    for (int64_t position = 0; position < shape->bytes; position += shape->run)
        weft_copy(staged->data + position, run_at(staged, position), shape->run);
    if (staged->is_written)
        memcpy(staged->data + shape->bytes, staged->data, (size_t)shape->bytes);
}

/* Only what changed: the call need not cover the section, and the rest is the program's to write.
 */
static void copy_back(staging *staged)
{
    const section *shape = &staged->shape;
    for (int64_t position = 0; staged->is_written && position < shape->bytes;
         position += shape->run) {
        char *run = run_at(staged, position), *now = staged->data + position;
        char *before = now + shape->bytes;
        for (int64_t index = 0; index < shape->run; index++)
            if (now[index] != before[index])
                run[index] = before[index] = now[index];
    }
}

void *stage_section(section_list *list, const CFI_cdesc_t *array, bool is_written)
{
    section shape = section_of(array);
    if (list->error || shape.dimensions == 0)
        return shape.base;
    staging *staged = malloc(sizeof *staged + (size_t)shape.bytes * (1 + is_written));
    if (!staged) {
        list->error = weft_out_of_memory();
        return NULL;
    }
    *staged = (staging){.next = list->staged, .shape = shape, .is_written = is_written};
    copy_in(list->staged = staged);
    return staged->data;
}

static void free_all(staging *staged)
{
    for (staging *next; staged; staged = next) {
        next = staged->next;
        free(staged);
    }
}

static staging *staging_of(const weft_request *request)
{
    return WEFT_CONTAINER(request->ops, staging, ops);
}

static int start(weft_request *request)
{
    for (staging *each = staging_of(request); each; each = each->next)
        copy_in(each);
    return staging_of(request)->own_ops->start(request);
}

static int query(weft_request *request)
{
    const weft_request_ops *own = staging_of(request)->own_ops;
    for (staging *each = staging_of(request); each; each = each->next)
        copy_back(each);
    return own->query ? own->query(request) : WEFT_SUCCESS;
}

static int destroy(weft_request *request)
{
    staging *staged = staging_of(request);
    request->ops = staged->own_ops;
    int error = request->ops->destroy ? request->ops->destroy(request) : WEFT_SUCCESS;
    free_all(staged);
    return error;
}

void end_staging(staging *staged, weft_request *request)
{
    if (!request || request == weft_sent_request) {
        for (staging *each = staged; each; each = each->next)
            copy_back(each);
        free_all(staged);
        return;
    }
    staged->own_ops = request->ops;
    staged->ops = *request->ops;
    staged->ops.start = start;
    staged->ops.query = query;
    staged->ops.destroy = destroy;
    request->ops = &staged->ops;
}
