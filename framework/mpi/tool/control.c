/* Control variables: every parameter is one. */
#include "mca/loader.h"
#include "mpi/tool/catalog.h"
#include "mpi/tool/interface.h"
#include "util/text.h"
#include "util/words.h"

#include <inttypes.h>
#include <string.h>

struct weft_t_cvar {
    weft_t_handle handle;
    const weft_t_entry *entry;
};

static weft_t_handles handles;

int weft_t_cvar_get_num(int *num_cvar)
{
    return weft_t_count(WEFT_T_CVARS, num_cvar);
}

int weft_t_cvar_get_index(const char *name, int *cvar_index)
{
    return weft_t_find(WEFT_T_CVARS, name, cvar_index);
}

int weft_t_cvar_get_info(int cvar_index, weft_text name, int *name_len, int *verbosity,
                         weft_datatype **datatype, weft_t_enum **enumtype, weft_text desc,
                         int *desc_len, int *bind, int *scope)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_CVARS, cvar_index, &entry));
    weft_t_return_string(entry->name, name, name_len);
    weft_t_return_string(entry->help, desc, desc_len);
    *enumtype = weft_t_enum_of(entry);
    bool is_text = entry->param->row->type == WEFT_PARAM_STRING;
    weft_t_return_type(*enumtype ? WEFT_TYPE(INT)
                       : is_text ? WEFT_TYPE(CHAR)
                                 : WEFT_TYPE(COUNT),
                       datatype);
    *verbosity =
        entry->param->component ? WEFT_T_VERBOSITY_TUNER_BASIC : WEFT_T_VERBOSITY_USER_BASIC;
    *bind = WEFT_T_BIND_NO_OBJECT;
    *scope = entry->scope;
    return WEFT_SUCCESS;
}

int weft_t_cvar_handle_alloc(int cvar_index, void *obj_handle, weft_t_cvar **handle, int *count)
{
    (void)obj_handle;
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_CVARS, cvar_index, &entry));
    *handle = weft_t_handle_new(&handles, sizeof **handle);
    if (!*handle)
        return WEFT_T_ERR_OUT_OF_HANDLES;
    (*handle)->entry = entry;
    *count = entry->count;
    return WEFT_SUCCESS;
}

int weft_t_cvar_handle_free(weft_t_cvar **handle)
{
    WEFT_TRY(weft_t_handle_check(&handles, *handle));
    weft_t_handle_free(*handle);
    *handle = NULL;
    return WEFT_SUCCESS;
}

void weft_t_control_stop(void)
{
    while (!LIST_EMPTY(&handles))
        weft_t_handle_free(LIST_FIRST(&handles));
}

int weft_t_cvar_read(weft_t_cvar *handle, void *buf)
{
    WEFT_TRY(weft_t_handle_check(&handles, handle));
    const weft_param *row = handle->entry->param->row;
    if (row->type == WEFT_PARAM_STRING)
        weft_t_return_string(*(const char **)row->value, (weft_text){buf, handle->entry->count},
                             &(int){0});
    else if (row->type == WEFT_PARAM_BOOL)
        *(int *)buf = *(bool *)row->value;
    else if (row->type == WEFT_PARAM_CHOICE)
        *(int *)buf = *(int *)row->value;
    else
        *(int64_t *)buf = *(int64_t *)row->value;
    return WEFT_SUCCESS;
}

/* The tool's value as a user would write it, or NULL if the variable can have no such value. */
static const char *as_text(const weft_t_entry *entry, const void *value)
{
    const char *items = entry->enumeration.items;
    if (items)
        return *(const int *)value < 0 ? NULL : weft_word_at(items, *(const int *)value);
    if (entry->param->row->type == WEFT_PARAM_STRING)
        return strnlen(value, entry->count) < (size_t)entry->count ? value : NULL;
    return weft_label("%" PRId64, *(const int64_t *)value);
}

int weft_t_cvar_write(weft_t_cvar *handle, const void *buf)
{
    WEFT_TRY(weft_t_handle_check(&handles, handle));
    const weft_param_entry *param = handle->entry->param;
    if (!param->row->live && weft_settings_are_fixed())
        return WEFT_T_ERR_CVAR_SET_NEVER;
    const char *text = as_text(handle->entry, buf);
    return text ? weft_param_set(param, text, "MPI_T_cvar_write") : WEFT_T_ERR_INVALID;
}
