/* Checks every setting at the start, so that a mistake shows at once and not hours into a job. */
#include "mca/param.h"
#include "mca/plugin.h"
#include "util/log.h"
#include "util/words.h"

#include <strings.h>

static bool fixed;

/* Whether `name`, which follows "FRAMEWORK_", starts with this component's name or an alias. */
static bool is_addressed(const weft_plugin *plugin, const char *name)
{
    const char *aliases = plugin->stage >= WEFT_PLUGIN_LOADED ? plugin->descriptor.aliases : NULL;
    for (char alias[WEFT_WORD_BYTES]; weft_word_next(&aliases, alias);)
        if (weft_word_after(name, alias))
            return true;
    return weft_word_after(name, plugin->name) != NULL;
}

/* Opens the component that a setting is for. One that is out of play takes any setting. */
static int open_addressee(weft_framework *framework, weft_setting *setting, const char *name)
{
    bool in_play = false, out_of_play = false;
    for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        if (!is_addressed(plugin, name))
            continue;
        if (!weft_plugin_excluded(plugin))
            WEFT_TRY(weft_plugin_prepare(plugin));
        bool ready = plugin->stage == WEFT_PLUGIN_READY && !weft_plugin_excluded(plugin);
        in_play |= ready;
        out_of_play |= !ready;
    }
    setting->known |= out_of_play && !in_play;
    return in_play || out_of_play ? WEFT_SUCCESS : WEFT_DECLINED;
}

static int check_framework(weft_framework *framework)
{
    const weft_candidate *ranked;
    if (framework->state->choice[0])
        WEFT_TRY(weft_framework_open(framework, &ranked));
    for (weft_setting *setting = weft_settings(); setting; setting = setting->next) {
        const char *name = weft_word_after(setting->name, framework->name);
        if (!name || setting->known)
            continue;
        int result = open_addressee(framework, setting, name);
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
    for (weft_framework *framework = weft_frameworks(); framework; framework = framework->next)
        (void)weft_framework_open(framework, &ranked);
    weft_guess guess = {.typed = typed};
    for (const weft_param_entry *entry = weft_params(); entry; entry = entry->next)
        weft_guess_offer(&guess, entry->name);
    *is_close = weft_guess_is_close(&guess);
    return guess.nearest;
}

static void warn_of_unknown(const weft_setting *setting)
{
    /* These frameworks of Open MPI's are each one slip away from one of ours. */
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
    for (weft_framework *framework = weft_frameworks(); framework; framework = framework->next)
        WEFT_TRY(check_framework(framework));
    for (weft_setting *setting = weft_settings(); setting; setting = setting->next) {
        if (!setting->known && setting->source != WEFT_FROM_OMPI_ENVIRONMENT &&
            weft_log_speaks_for_job())
            warn_of_unknown(setting);
        setting->known = true; /* so that a second check is silent */
    }
    return WEFT_SUCCESS;
}
