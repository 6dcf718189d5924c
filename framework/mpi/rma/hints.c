/* A window keeps the hints that the standard names, if their values are valid. */
#include "mpi/rma/hints.h"

#include <inttypes.h>

#include "mpi/init/session.h"
#include "mpi/rma/calls.h"
#include "util/words.h"

static const char ALIGNMENT[] = "mpi_minimum_memory_alignment";
static const char GRANULARITY[] = "mpi_accumulate_granularity";

int64_t weft_alignment_hint(const weft_info *info)
{
    int64_t alignment = weft_info_find(info, ALIGNMENT) ? -1 : 0;
    weft_info_number(info, ALIGNMENT, &alignment);
    return alignment;
}

int weft_check_alignment(int64_t alignment)
{
    if (alignment < 0 || (alignment & (alignment - 1)))
        return weft_error(WEFT_ERR_INFO_VALUE, "%s must be a power of two", ALIGNMENT);
    return WEFT_SUCCESS;
}

static bool is_ordering(const char *word)
{
    return weft_word_find("none,rar,raw,war,waw", word) >= 0;
}

static bool is_accumulate_ops(const char *word)
{
    return weft_word_find("same_op,same_op_no_op", word) >= 0;
}

typedef struct hint {
    const char *key, *initial;
    bool (*allows)(const char *word); /* checks one word of a list; NULL for a flag */
} hint;

static const hint hints[] = {
    {"no_locks", "false", NULL},
    {"accumulate_ordering", "rar,raw,war,waw", is_ordering},
    {"accumulate_ops", "same_op_no_op", is_accumulate_ops},
    {"same_size", "false", NULL},
    {"same_disp_unit", "false", NULL},
    {"mpi_assert_memory_alloc_kinds", NULL, weft_memory_kind_is_supported},
    {0},
};

static const char *valid_value(const hint *row, const weft_info *info)
{
    bool flag;
    if (!row->allows)
        return !weft_info_flag(info, row->key, &flag) ? NULL : flag ? "true" : "false";
    const char *value = weft_info_find(info, row->key);
    char word[WEFT_WORD_BYTES];
    int words = 0;
    for (const char *rest = value; rest && weft_word_next(&rest, word); words++)
        if (!row->allows(word))
            return NULL;
    return words ? value : NULL;
}

static weft_info *hints_of(const weft_win *win)
{
    return weft_metadata_if_any(&win->object)->hints;
}

int weft_win_set_info(weft_win *win, weft_info *info)
{
    for (const hint *row = hints; row->key; row++) {
        const char *value = valid_value(row, info);
        if (value)
            WEFT_TRY(weft_info_set(hints_of(win), row->key, value));
    }
    int64_t bytes;
    if (weft_info_number(info, GRANULARITY, &bytes) && bytes >= 0)
        return weft_info_setf(hints_of(win), GRANULARITY, "%" PRId64, bytes);
    return WEFT_SUCCESS;
}

int weft_win_init_hints(weft_win *win, const weft_win_args *args, const weft_info *info)
{
    weft_full_metadata *metadata = weft_metadata_of(&win->object);
    if (!metadata)
        return WEFT_ERR_NO_MEM;
    WEFT_TRY(weft_info_create(&metadata->hints));
    weft_info *kept = metadata->hints;
    for (const hint *row = hints; row->key; row++)
        if (row->initial)
            WEFT_TRY(weft_info_set(kept, row->key, row->initial));
    WEFT_TRY(weft_info_set(kept, GRANULARITY, "0"));
    if (args->flavor == WEFT_WIN_FLAVOR_SHARED)
        WEFT_TRY(
            weft_info_set(kept, "alloc_shared_noncontig", args->noncontiguous ? "true" : "false"));
    if (args->alignment)
        WEFT_TRY(weft_info_setf(kept, ALIGNMENT, "%" PRId64, args->alignment));
    WEFT_TRY(weft_describe_memory_kinds(metadata->session, kept));
    WEFT_TRY(weft_info_set(kept, "weft_osc", weft_win_component_name(win)));
    return weft_win_set_info(win, (weft_info *)info);
}

int weft_win_get_info(weft_win *win, weft_info **used)
{
    return weft_info_dup(hints_of(win), used);
}
