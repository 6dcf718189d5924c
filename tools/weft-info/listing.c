/* What weft-info lists, whichever form it prints. */
#include "listing.h"

#include "util/text.h"
#include "util/words.h"

#include <string.h>
#include <strings.h>

static char **wanted;
static int wanted_count;

/* A name also selects every name that has it as a prefix: btl, btl_sm, btl_sm_priority. */
static bool is_wanted(const char *name)
{
    for (int i = 0; i < wanted_count; i++)
        if (strcasecmp(name, wanted[i]) == 0 || weft_word_after(name, wanted[i]))
            return true;
    return wanted_count == 0;
}

bool shows_param(const weft_param_entry *entry)
{
    return is_wanted(entry->name);
}

bool shows_plugin(const weft_plugin *plugin)
{
    if (is_wanted(weft_label("%s_%s", plugin->framework->name, plugin->name)))
        return true;
    WEFT_FOR_EACH_PARAM (entry)
        if (entry->component && entry->component == plugin->candidate.component &&
            shows_param(entry))
            return true;
    return false;
}

bool shows_framework(const weft_framework *framework)
{
    WEFT_FOR_EACH_PLUGIN (plugin, framework)
        if (shows_plugin(plugin))
            return true;
    WEFT_FOR_EACH_PARAM (entry)
        if (entry->framework && strcmp(entry->framework, framework->name) == 0 &&
            shows_param(entry))
            return true;
    return false;
}

static int check_name(char **name)
{
    wanted = name;
    wanted_count = 1;
    WEFT_FOR_EACH_FRAMEWORK (each)
        if (shows_framework(each))
            return WEFT_SUCCESS;
    weft_guess guess = {.typed = *name};
    WEFT_FOR_EACH_PARAM (entry) {
        if (shows_param(entry))
            return WEFT_SUCCESS;
        weft_guess_offer(&guess, entry->name);
    }
    return weft_error(
        WEFT_ERR_OTHER, "there is no framework, component or parameter \"%s\".%s", *name,
        weft_guess_is_close(&guess) ? weft_label(" Did you mean \"%s\"?", guess.nearest) : "");
}

int listing_narrow(char **names, int count)
{
    for (int i = 0; i < count; i++) {
        char *slash = strchr(names[i], '/');
        if (slash)
            *slash = '_';
        WEFT_TRY(check_name(&names[i]));
    }
    wanted = names;
    wanted_count = count;
    return WEFT_SUCCESS;
}

const char *plugin_state(const weft_plugin *plugin)
{
    if (plugin->stage == WEFT_PLUGIN_READY)
        return weft_plugin_excluded(plugin) ? "excluded" : "available";
    return plugin->stage == WEFT_PLUGIN_SHADOWED ? "shadowed" : "broken";
}

const char *param_type(const weft_param *row)
{
    static const char *const names[] = {[WEFT_PARAM_BOOL] = "bool",
                                        [WEFT_PARAM_INT] = "int",
                                        [WEFT_PARAM_SIZE] = "size",
                                        [WEFT_PARAM_STRING] = "string",
                                        [WEFT_PARAM_CHOICE] = "choice"};
    return names[row->type];
}
