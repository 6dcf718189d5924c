/* The registry of parameters. */
#include "mca/param.h"

#include "mca/value.h"
#include "util/text.h"
#include "util/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef STAILQ_HEAD(, weft_param_entry) entry_list;

static entry_list entries = STAILQ_HEAD_INITIALIZER(entries);
static weft_param_entry *first_unfilled; /* the settings have been applied to all before it */
static char constructor_failure[256];

const weft_param_entry *weft_params(void)
{
    return STAILQ_FIRST(&entries);
}

const weft_param_entry *weft_param_find(const char *name)
{
    WEFT_FOR_EACH_PARAM (entry)
        if (strcasecmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static int append(entry_list *list, const weft_param *row, const char *framework,
                  const weft_component *component)
{
    const char *name =
        component ? weft_label("%s_%s_%s", framework, component->name, row->name) : row->name;
    if (!row->value)
        return weft_error(WEFT_ERR_OTHER, "the parameter %s has no variable for its value", name);
    size_t name_bytes = strlen(name) + 1;
    weft_param_entry *entry = malloc(sizeof *entry + name_bytes);
    if (!entry)
        return weft_out_of_memory();
    *entry = (weft_param_entry){.row = row, .framework = framework, .component = component};
    memcpy(entry->name, name, name_bytes);
    STAILQ_INSERT_TAIL(list, entry, link);
    if (weft_value_parse(row, row->initial ? row->initial : "", entry->name) != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_OTHER, "the default of %s", weft_message());
    return WEFT_SUCCESS;
}

int weft_params_add(const weft_param *table, const char *framework, const weft_component *component)
{
    entry_list added = STAILQ_HEAD_INITIALIZER(added);
    int result = WEFT_SUCCESS;
    for (const weft_param *row = table; row && row->name && result == WEFT_SUCCESS; row++)
        result = append(&added, row, framework, component);
    for (weft_param_entry *entry; result != WEFT_SUCCESS && (entry = STAILQ_FIRST(&added));) {
        STAILQ_REMOVE_HEAD(&added, link);
        free(entry);
    }
    if (!first_unfilled)
        first_unfilled = STAILQ_FIRST(&added);
    STAILQ_CONCAT(&entries, &added);
    return result;
}

void weft_params_register_for(const weft_param *table, const char *framework)
{
    if (weft_params_add(table, framework, NULL) != WEFT_SUCCESS)
        snprintf(constructor_failure, sizeof constructor_failure, "%s", weft_message());
}

void weft_params_register(const weft_param *table)
{
    weft_params_register_for(table, NULL);
}

/* A component's parameter can also be set under each alias of the component. */
static bool has_name(const weft_param_entry *entry, const char *name)
{
    if (strcasecmp(entry->name, name) == 0)
        return true;
    const char *in_framework = entry->component ? weft_word_after(name, entry->framework) : NULL;
    const char *aliases = in_framework ? entry->component->aliases : NULL;
    for (char alias[WEFT_WORD_BYTES]; weft_word_next(&aliases, alias);) {
        const char *in_component = weft_word_after(in_framework, alias);
        if (in_component && strcasecmp(in_component, entry->row->name) == 0)
            return true;
    }
    return false;
}

static int fill(weft_param_entry *entry)
{
    const weft_setting *strongest = NULL;
    WEFT_FOR_EACH_SETTING (setting) {
        if (!has_name(entry, setting->name))
            continue;
        setting->known = true;
        if (!strongest)
            strongest = setting;
    }
    if (strongest)
        WEFT_TRY(weft_value_parse(entry->row, strongest->text, strongest->origin));
    entry->setting = strongest;
    return WEFT_SUCCESS;
}

int weft_params_load(void)
{
    if (constructor_failure[0])
        return weft_error(WEFT_ERR_INTERN, "%s", constructor_failure);
    WEFT_TRY(weft_settings_read());
    for (; first_unfilled; first_unfilled = STAILQ_NEXT(first_unfilled, link))
        WEFT_TRY(fill(first_unfilled));
    return WEFT_SUCCESS;
}

int weft_param_set(const weft_param_entry *entry, const char *text, const char *setter)
{
    weft_setting *setting = weft_setting_new(WEFT_FROM_TOOL, entry->name, strlen(entry->name), text,
                                             weft_label("%s (%s)", entry->name, setter));
    if (!setting)
        return weft_out_of_memory();
    int result = weft_value_parse(entry->row, setting->text, setting->origin);
    if (result != WEFT_SUCCESS) {
        free(setting);
        return result;
    }
    weft_param_entry *changed = (weft_param_entry *)entry;
    if (entry->row->type == WEFT_PARAM_STRING) /* its owner may still hold the old text */
        SLIST_NEXT(setting, link) = changed->written;
    else
        free(changed->written);
    changed->setting = changed->written = setting;
    return WEFT_SUCCESS;
}
