/* The registry of parameters. */
#include "mca/param.h"

#include "mca/value.h"
#include "util/text.h"
#include "util/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static weft_param_entry *first, **end = &first;
static weft_param_entry **unfilled = &first; /* settings are applied to all before this one */
static char constructor_failure[256];

const weft_param_entry *weft_params(void)
{
    return first;
}

const weft_param_entry *weft_param_find(const char *name)
{
    const weft_param_entry *entry = first;
    while (entry && strcasecmp(entry->name, name) != 0)
        entry = entry->next;
    return entry;
}

static int append(const weft_param *row, const char *framework, const weft_component *component)
{
    const char *name =
        component ? weft_label("%s_%s_%s", framework, component->name, row->name) : row->name;
    if (!row->value)
        return weft_error(WEFT_ERR_OTHER, "the parameter %s has nowhere to keep its value", name);
    size_t name_bytes = strlen(name) + 1;
    weft_param_entry *entry = malloc(sizeof *entry + name_bytes);
    if (!entry)
        return weft_out_of_memory();
    *entry = (weft_param_entry){.row = row, .framework = framework, .component = component};
    memcpy(entry->name, name, name_bytes);
    *end = entry;
    end = &entry->next;
    if (weft_value_parse(row, row->initial ? row->initial : "", entry->name) != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_OTHER, "the default of %s", weft_message());
    return WEFT_SUCCESS;
}

int weft_params_add(const weft_param *table, const char *framework, const weft_component *component)
{
    weft_param_entry **start = end;
    int result = WEFT_SUCCESS;
    for (const weft_param *row = table; row && row->name && result == WEFT_SUCCESS; row++)
        result = append(row, framework, component);
    while (result != WEFT_SUCCESS && *start) {
        weft_param_entry *entry = *start;
        *start = entry->next;
        end = start;
        free(entry);
    }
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

/* A component's parameter also goes by each alias of the component. */
static bool goes_by(const weft_param_entry *entry, const char *name)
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
    for (weft_setting *setting = weft_settings(); setting; setting = setting->next) {
        if (!goes_by(entry, setting->name))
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
    for (; *unfilled; unfilled = &(*unfilled)->next)
        WEFT_TRY(fill(*unfilled));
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
        setting->next = changed->written;
    else
        free(changed->written);
    changed->setting = changed->written = setting;
    return WEFT_SUCCESS;
}
