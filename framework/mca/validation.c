/* Checks every setting at the start, so that a mistake shows at once and not hours into a job. */
#include "mca/param.h"
#include "mca/plugin.h"
#include "util/log.h"
#include "util/words.h"

#include <strings.h>

static bool fixed;

/* Whether `name`, which follows "FRAMEWORK_", starts with this component's name or an alias. */
static bool is_for_component(const weft_plugin *plugin, const char *name)
{
    const char *aliases = plugin->stage >= WEFT_PLUGIN_LOADED ? plugin->descriptor.aliases : NULL;
    for (char alias[WEFT_WORD_BYTES]; weft_word_next(&aliases, alias);)
        if (weft_word_after(name, alias))
            return true;
    return weft_word_after(name, plugin->name) != NULL;
}

/* Opens the component that a setting is for. One that is excluded or broken has no
   parameters to check against, so any setting for it is accepted. */
static int open_component_of(weft_framework *framework, weft_setting *setting, const char *name)
{
    bool is_usable = false, is_unusable = false;
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
        if (!is_for_component(plugin, name))
            continue;
        if (!weft_plugin_excluded(plugin))
            WEFT_TRY(weft_plugin_prepare(plugin));
        bool ready = plugin->stage == WEFT_PLUGIN_READY && !weft_plugin_excluded(plugin);
        is_usable |= ready;
        is_unusable |= !ready;
    }
    setting->known |= is_unusable && !is_usable;
    return is_usable || is_unusable ? WEFT_SUCCESS : WEFT_DECLINED;
}

static int check_framework(weft_framework *framework)
{
    const weft_candidate *ranked;
    if (framework->state->choice[0])
        WEFT_TRY(weft_framework_open(framework, &ranked));
    WEFT_FOR_EACH_SETTING (setting) {
        const char *name = weft_word_after(setting->name, framework->name);
        if (!name || setting->known)
            continue;
        int result = open_component_of(framework, setting, name);
        if (result == WEFT_DECLINED) /* no file has that name, but it may be an alias */
            result = weft_framework_open(framework, &ranked);
        WEFT_TRY(result);
    }
    return WEFT_SUCCESS;
}

/* The misspelt part may be the framework's name, so any component may hold what was meant. */
static const char *nearest_name(const char *typed, bool *is_close)
{
    const weft_candidate *ranked;
    WEFT_FOR_EACH_FRAMEWORK (framework)
        (void)weft_framework_open(framework, &ranked);
    weft_guess guess = {.typed = typed};
    WEFT_FOR_EACH_PARAM (entry)
        weft_guess_offer(&guess, entry->name);
    *is_close = weft_guess_is_close(&guess);
    return guess.nearest;
}

static void warn_of_unknown(const weft_setting *setting)
{
    /* These frameworks of Open MPI's are each only one typing error away from one of ours. */
    static const char open_mpi_frameworks[] = "bml,mtl,plm,rml,oob,fbtl,fcoll,spml,scoll";
    bool is_close;
    const char *nearest = nearest_name(setting->name, &is_close);
    if (setting->source == WEFT_FROM_MPIEXEC) { /* where people also pass Open MPI's parameters */
        const char *list = open_mpi_frameworks;
        for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word);)
            is_close &=
                strcasecmp(setting->name, word) != 0 && !weft_word_after(setting->name, word);
        if (!is_close)
            return;
    }
    weft_say_once(is_close ? "%s is ignored: there is no such parameter. Did you mean \"%s\"?"
                           : "%s is ignored: there is no such parameter. The nearest is \"%s\", "
                             "and weft-info lists all.",
                  setting->origin, nearest);
}

bool weft_settings_are_fixed(void)
{
    return fixed;
}

int weft_settings_check(void)
{
    fixed = true;
    WEFT_TRY(weft_plugins_find());
    WEFT_FOR_EACH_FRAMEWORK (framework)
        WEFT_TRY(check_framework(framework));
    WEFT_FOR_EACH_SETTING (setting) {
        if (!setting->known && setting->source != WEFT_FROM_OMPI_ENVIRONMENT &&
            weft_log_speaks_for_job())
            warn_of_unknown(setting);
        setting->known = true; /* so that a second check is silent */
    }
    return WEFT_SUCCESS;
}
