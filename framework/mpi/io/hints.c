/* The hints of a file. A value that cannot be used is reported and ignored, as MPI allows. */
#include <inttypes.h>
#include <stdio.h>

#include "mca/value.h"
#include "mpi/info/info.h"
#include "mpi/init/session.h"
#include "mpi/io/calls.h"
#include "mpi/io/twophase/queue.h"
#include "util/log.h"
#include "util/text.h"

enum {
    MIN_BUFFER = 64,
    MAX_BUFFER = 1 << 30,
    LOCAL_BUFFER = 512 << 10, /* it stays in the cache between the copy and the system call */
    REMOTE_BUFFER = 16 << 20,
    LOCAL_AGGREGATORS = 8,
};

void weft_file_default_hints(weft_file *file)
{
    int ranks = file->comm->size;
    file->hints = (weft_file_hints){
        .buffer_bytes = file->on_one_node ? LOCAL_BUFFER : REMOTE_BUFFER,
        .aggregators =
            weft_min(ranks, file->on_one_node ? LOCAL_AGGREGATORS : weft_our_job->node_count),
        .permissions = 0666,
        .aggregates = true};
}

void weft_file_set_stripes(weft_file *file, int64_t bytes, int64_t count, int64_t wanted_count)
{
    weft_file_hints *hints = &file->hints;
    hints->stripe_bytes = weft_min(bytes, MAX_BUFFER);
    hints->stripe_count = count;
    if (bytes && wanted_count > 0 && !hints->has_aggregator_hint)
        hints->aggregators = weft_min(wanted_count, file->comm->size);
}

static void read_hint(const weft_info *info, const char *key, weft_param_type type, int64_t min,
                      void *value)
{
    const char *text = weft_info_find(info, key);
    const weft_param row = {.name = key, .type = type, .value = value, .least = min};
    if (text && weft_value_parse(&row, text, weft_label("the hint %s", key)) != WEFT_SUCCESS)
        weft_say("%s; it is ignored", weft_message());
}

static void read_permissions(const weft_info *info, int64_t *permissions)
{
    const char *text = weft_info_find(info, "file_perm");
    if (!text)
        return;
    char *end;
    long value = strtol(text, &end, 8);
    if (end == text || end[strspn(end, " \t")] || value < 0 || value > 07777)
        weft_say("the hint file_perm is \"%s\", which is no octal mode; it is ignored", text);
    else
        *permissions = value;
}

int weft_file_apply_hints(weft_file *file, const weft_info *info)
{
    weft_file_hints *hints = &file->hints;
    if (info && file->comm->rank == 0) {
        read_hint(info, "cb_buffer_size", WEFT_PARAM_SIZE, 1, &hints->buffer_bytes);
        read_hint(info, "cb_nodes", WEFT_PARAM_INT, 1, &hints->aggregators);
        read_hint(info, "collective_buffering", WEFT_PARAM_BOOL, 1, &hints->aggregates);
        hints->has_aggregator_hint |= weft_info_find(info, "cb_nodes") != NULL;
        if (file->fs.descriptor < 0) {
            read_permissions(info, &hints->permissions);
            read_hint(info, "striping_unit", WEFT_PARAM_SIZE, 0, &file->fs.wanted_stripe_bytes);
            read_hint(info, "striping_factor", WEFT_PARAM_INT, -1, &file->fs.wanted_stripe_count);
        }
        hints->buffer_bytes = weft_max(weft_min(hints->buffer_bytes, MAX_BUFFER), MIN_BUFFER);
        hints->aggregators = weft_min(hints->aggregators, file->comm->size);
    }
    return weft_bcast(hints, sizeof *hints, WEFT_TYPE(BYTE), 0, file->comm, NULL);
}

static int set_hints(weft_file *file, const weft_info *info, int argument_error)
{
    weft_twophase_drain(file);
    WEFT_TRY(weft_agree(argument_error, file->comm));
    return weft_file_apply_hints(file, info);
}

int weft_file_set_info(weft_file *file, weft_info *info)
{
    return set_hints(file, info, WEFT_SUCCESS);
}

int weft_fail_set_info(weft_file *file, int error)
{
    return set_hints(file, NULL, error);
}

static int fill(const weft_file *file, weft_info *info)
{
    const weft_file_hints *hints = &file->hints;
    const weft_component *sharedfp = file->shared.component;
    WEFT_TRY(weft_info_setf(info, "cb_buffer_size", "%" PRId64, hints->buffer_bytes));
    WEFT_TRY(weft_info_setf(info, "cb_nodes", "%" PRId64, hints->aggregators));
    WEFT_TRY(weft_info_set(info, "collective_buffering", hints->aggregates ? "true" : "false"));
    if (file->mode & WEFT_MODE_CREATE)
        WEFT_TRY(weft_info_setf(info, "file_perm", "%04" PRIo64, hints->permissions));
    if (hints->stripe_bytes)
        WEFT_TRY(weft_info_setf(info, "striping_unit", "%" PRId64, hints->stripe_bytes));
    if (hints->stripe_count)
        WEFT_TRY(weft_info_setf(info, "striping_factor", "%" PRId64, hints->stripe_count));
    if (strlen(file->name) < WEFT_MAX_INFO_VAL)
        WEFT_TRY(weft_info_set(info, "filename", file->name));
    WEFT_TRY(weft_describe_memory_kinds(weft_session_of(&file->object), info));
    WEFT_TRY(weft_info_set(info, "weft_fs", file->fs.component->name));
    return weft_info_set(info, "weft_sharedfp", sharedfp ? sharedfp->name : "none");
}

int weft_file_get_info(weft_file *file, weft_info **used)
{
    weft_info *info;
    WEFT_TRY(weft_info_create(&info));
    int result = fill(file, info);
    if (result == WEFT_SUCCESS)
        *used = info;
    else
        weft_release((weft_object *)info);
    return result;
}
