/* The catalog, and the parts of MPI_T that only read it: categories and enumerations. */
#include "mpi/tool/catalog.h"

#include "mca/plugin.h"
#include "mpi/tool/interface.h"
#include "util/text.h"
#include "util/words.h"

#include <stdlib.h>
#include <string.h>
#include <weft/util.h>

enum { MIN_STRING_CAPACITY = 1024 };

static struct {
    weft_t_entry **entries;
    int count;
} lists[WEFT_T_KINDS];

static int index_of(weft_t_kind kind, const char *name)
{
    for (int index = 0; index < lists[kind].count; index++)
        if (strcmp(lists[kind].entries[index]->name, name) == 0)
            return index;
    return -1;
}

static int append(weft_t_kind kind, const char *name, const weft_t_entry *model)
{
    weft_t_entry **entries =
        reallocarray(lists[kind].entries, lists[kind].count + 1, sizeof *entries);
    if (!entries)
        return WEFT_T_ERR_MEMORY;
    lists[kind].entries = entries;
    size_t name_bytes = strlen(name) + 1;
    weft_t_entry *entry = malloc(sizeof *entry + name_bytes);
    if (!entry)
        return WEFT_T_ERR_MEMORY;
    *entry = *model;
    entry->enumeration.name = memcpy(entry->name, name, name_bytes);
    entries[lists[kind].count++] = entry;
    return WEFT_SUCCESS;
}

static int provide_category(const char *name, const char *help, int parent, int *index)
{
    *index = index_of(WEFT_T_CATEGORIES, name);
    if (*index >= 0)
        return WEFT_SUCCESS;
    *index = lists[WEFT_T_CATEGORIES].count;
    return append(WEFT_T_CATEGORIES, name, &(weft_t_entry){.help = help, .category = parent});
}

/* The core and each framework have a category. A component's is inside its framework's. */
static int category_for(const char *framework_name, const weft_component *component, int *index)
{
    const weft_framework *framework = framework_name ? weft_framework_find(framework_name) : NULL;
    if (!framework)
        return provide_category("core", "What belongs to no framework", -1, index);
    WEFT_TRY(provide_category(framework->name, framework->summary, -1, index));
    if (!component)
        return WEFT_SUCCESS;
    return provide_category(weft_label("%s_%s", framework->name, component->name),
                            component->summary, *index, index);
}

static int add_param(const weft_param_entry *param)
{
    const weft_param *row = param->row;
    weft_t_entry entry = {.help = row->help, .param = param, .count = 1};
    entry.scope = row->live                   ? WEFT_T_SCOPE_LOCAL
                  : weft_settings_are_fixed() ? WEFT_T_SCOPE_READONLY
                                              : WEFT_T_SCOPE_ALL_EQ;
    if (row->type == WEFT_PARAM_BOOL)
        entry.enumeration.items = "false,true";
    if (row->type == WEFT_PARAM_CHOICE)
        entry.enumeration.items = row->choices;
    if (row->type == WEFT_PARAM_STRING) {
        int bytes = (int)strlen(*(const char **)row->value) + 1;
        entry.count = (int)weft_max(bytes, MIN_STRING_CAPACITY);
    }
    WEFT_TRY(category_for(param->framework, param->component, &entry.category));
    return append(WEFT_T_CVARS, param->name, &entry);
}

static int add_instruments(weft_t_kind kind, const weft_instrument *each)
{
    for (int index = 0; each; each = STAILQ_NEXT(each, link), index++) {
        if (index < lists[kind].count)
            continue;
        weft_t_entry entry = {.help = each->help, .instrument = each};
        entry.enumeration.items = each->event ? each->event->fields : NULL;
        const char *framework = each->owner ? each->owner->framework : NULL;
        WEFT_TRY(category_for(framework, each->owner, &entry.category));
        WEFT_TRY(append(kind, each->name, &entry));
    }
    return WEFT_SUCCESS;
}

int weft_t_catalog_update(void)
{
    int index = 0;
    WEFT_FOR_EACH_PARAM (param)
        if (index++ >= lists[WEFT_T_CVARS].count)
            WEFT_TRY(add_param(param));
    WEFT_TRY(add_instruments(WEFT_T_PVARS, weft_pvars()));
    return add_instruments(WEFT_T_EVENTS, weft_events());
}

static int refresh(void)
{
    WEFT_TRY(weft_t_check_initialized());
    return weft_t_catalog_update();
}

int weft_t_count(weft_t_kind kind, int *count)
{
    WEFT_TRY(refresh());
    *count = lists[kind].count;
    return WEFT_SUCCESS;
}

int weft_t_find(weft_t_kind kind, const char *name, int *index)
{
    WEFT_TRY(refresh());
    int found = index_of(kind, name);
    if (found < 0)
        return WEFT_T_ERR_INVALID_NAME;
    *index = found;
    return WEFT_SUCCESS;
}

int weft_t_entry_at(weft_t_kind kind, int index, weft_t_entry **entry)
{
    WEFT_TRY(refresh());
    if (index < 0 || index >= lists[kind].count)
        return WEFT_T_ERR_INVALID_INDEX;
    *entry = lists[kind].entries[index];
    return WEFT_SUCCESS;
}

weft_t_enum *weft_t_enum_of(weft_t_entry *entry)
{
    return entry->enumeration.items ? &entry->enumeration : NULL;
}

static int check_enum(const weft_t_enum *enumeration)
{
    WEFT_TRY(weft_t_check_initialized());
    for (int kind = 0; enumeration && kind < WEFT_T_KINDS; kind++)
        for (int index = 0; index < lists[kind].count; index++)
            if (weft_t_enum_of(lists[kind].entries[index]) == enumeration)
                return WEFT_SUCCESS;
    return WEFT_T_ERR_INVALID_HANDLE;
}

int weft_t_enum_get_info(weft_t_enum *enumtype, int *num, weft_text name, int *name_len)
{
    WEFT_TRY(check_enum(enumtype));
    *num = weft_word_count(enumtype->items);
    weft_t_return_string(enumtype->name, name, name_len);
    return WEFT_SUCCESS;
}

int weft_t_enum_get_item(weft_t_enum *enumtype, int index, int *value, weft_text name,
                         int *name_len)
{
    WEFT_TRY(check_enum(enumtype));
    if (index < 0 || index >= weft_word_count(enumtype->items))
        return WEFT_T_ERR_INVALID_INDEX;
    *value = index;
    weft_t_return_string(weft_word_at(enumtype->items, index), name, name_len);
    return WEFT_SUCCESS;
}

/* Counts a category's members of one kind, and stores the indices of the first `capacity`. */
static int members(int category, weft_t_kind kind, int capacity, int *indices)
{
    int count = 0;
    for (int index = 0; index < lists[kind].count; index++)
        if (lists[kind].entries[index]->category == category && count++ < capacity)
            indices[count - 1] = index;
    return count;
}

static int list_members(int category, weft_t_kind kind, int capacity, int *indices)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_CATEGORIES, category, &entry));
    members(category, kind, capacity, indices);
    return WEFT_SUCCESS;
}

int weft_t_category_get_num(int *num_cat)
{
    return weft_t_count(WEFT_T_CATEGORIES, num_cat);
}

int weft_t_category_get_index(const char *name, int *cat_index)
{
    return weft_t_find(WEFT_T_CATEGORIES, name, cat_index);
}

int weft_t_category_get_info(int cat_index, weft_text name, int *name_len, weft_text desc,
                             int *desc_len, int *num_cvars, int *num_pvars, int *num_categories)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_CATEGORIES, cat_index, &entry));
    weft_t_return_string(entry->name, name, name_len);
    weft_t_return_string(entry->help, desc, desc_len);
    *num_cvars = members(cat_index, WEFT_T_CVARS, 0, NULL);
    *num_pvars = members(cat_index, WEFT_T_PVARS, 0, NULL);
    *num_categories = members(cat_index, WEFT_T_CATEGORIES, 0, NULL);
    return WEFT_SUCCESS;
}

int weft_t_category_get_num_events(int cat_index, int *num_events)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_CATEGORIES, cat_index, &entry));
    *num_events = members(cat_index, WEFT_T_EVENTS, 0, NULL);
    return WEFT_SUCCESS;
}

int weft_t_category_get_categories(int cat_index, int len, int *indices)
{
    return list_members(cat_index, WEFT_T_CATEGORIES, len, indices);
}

int weft_t_category_get_cvars(int cat_index, int len, int *indices)
{
    return list_members(cat_index, WEFT_T_CVARS, len, indices);
}

int weft_t_category_get_pvars(int cat_index, int len, int *indices)
{
    return list_members(cat_index, WEFT_T_PVARS, len, indices);
}

int weft_t_category_get_events(int cat_index, int len, int *indices)
{
    return list_members(cat_index, WEFT_T_EVENTS, len, indices);
}

int weft_t_category_changed(int *update_number)
{
    WEFT_TRY(refresh());
    *update_number = 0;
    for (int kind = 0; kind < WEFT_T_KINDS; kind++)
        *update_number += lists[kind].count;
    return WEFT_SUCCESS;
}
