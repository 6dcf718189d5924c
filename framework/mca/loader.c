/* The frameworks, and which of their components the settings allow. */
#include "mca/param.h"
#include "mca/plugin.h"
#include "util/log.h"
#include "util/text.h"
#include "util/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FRAMEWORKS = 16 };

static weft_framework *frameworks;

weft_framework *weft_frameworks(void)
{
    return frameworks;
}

static void register_params(weft_framework *framework)
{
    struct weft_framework_state *state = framework->state;
    snprintf(state->verbose_name, sizeof state->verbose_name, "%s_base_verbose", framework->name);
    state->table[0] = (weft_param){.name = framework->name,
                                   .type = WEFT_PARAM_STRING,
                                   .initial = "",
                                   .value = &state->choice,
                                   .help = "The components to use, or after ^ those to leave out"};
    state->table[1] = (weft_param){.name = state->verbose_name,
                                   .type = WEFT_PARAM_INT,
                                   .initial = "0",
                                   .value = &state->verbose,
                                   .help = "How much the components log, from 0 (nothing) to 100",
                                   .least = -1, /* Open MPI's "none" */
                                   .live = true};
    weft_params_register_for(state->table, framework->name);
}

void weft_framework_register(weft_framework *framework)
{
    static struct weft_framework_state states[MOST_FRAMEWORKS];
    static int count;
    if (count == MOST_FRAMEWORKS) {
        weft_say("the framework %s is one more than MOST_FRAMEWORKS", framework->name);
        abort();
    }
    framework->state = &states[count++];
    register_params(framework);
    weft_framework **place = &frameworks;
    while (*place && strcmp((*place)->name, framework->name) < 0)
        place = &(*place)->next;
    framework->next = *place;
    *place = framework;
}

const char *weft_framework_choice_origin(const weft_framework *framework)
{
    const weft_setting *setting = weft_param_find(framework->name)->setting;
    return setting ? setting->origin : weft_label("WEFT_MCA_%s", framework->name);
}

/* The names in the framework's parameter, and whether they are those to leave out. */
static const char *listed_names(const weft_framework *framework, bool *excludes)
{
    const char *list = framework->state->choice + strspn(framework->state->choice, " \t,");
    *excludes = *list == '^' || *list == '\0';
    return list + (*list == '^');
}

static bool answers_to(const weft_plugin *plugin, const char *name)
{
    return strcasecmp(plugin->name, name) == 0 ||
           (plugin->stage >= WEFT_PLUGIN_LOADED &&
            weft_word_find(plugin->descriptor.aliases, name) >= 0);
}

bool weft_plugin_excluded(const weft_plugin *plugin)
{
    bool excludes, listed = false;
    const char *list = listed_names(plugin->framework, &excludes);
    for (char name[WEFT_WORD_BYTES]; !listed && weft_word_next(&list, name);)
        listed = answers_to(plugin, name + (name[0] == '^')); /* ^a,^b can only mean ^a,b */
    return listed == excludes;
}

static int no_such_component(const weft_framework *framework, const char *name)
{
    char installed[512] = "";
    weft_guess guess = {.typed = name};
    for (const weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        if (plugin->stage < WEFT_PLUGIN_LOADED)
            continue;
        size_t used = strlen(installed);
        snprintf(installed + used, sizeof installed - used, " %s", plugin->name);
        weft_guess_offer(&guess, plugin->name);
    }
    return weft_error(
        WEFT_ERR_OTHER, "%s names \"%s\", and there is no such %s.%s Installed:%s",
        weft_framework_choice_origin(framework), name, framework->name,
        weft_guess_is_close(&guess) ? weft_label(" Did you mean \"%s\"?", guess.nearest) : "",
        installed[0] ? installed : " none");
}

/* Loads what one name in an include list stands for. Only an alias makes it open other files. */
static int load_included(const weft_framework *framework, const char *name)
{
    const char *origin = weft_framework_choice_origin(framework);
    if (strchr(name, '^'))
        return weft_error(WEFT_ERR_OTHER,
                          "%s is \"%s\", but ^ may only come first, where it excludes every name",
                          origin, framework->state->choice);
    const weft_plugin *broken = NULL;
    for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        if (!answers_to(plugin, name))
            continue;
        WEFT_TRY(weft_plugin_prepare(plugin));
        if (plugin->stage == WEFT_PLUGIN_READY)
            return WEFT_SUCCESS;
        if (!broken)
            broken = plugin;
    }
    if (broken)
        return weft_error(WEFT_ERR_OTHER, "%s names \"%s\", but %s cannot be used: %s", origin,
                          name, broken->path, broken->reason);
    for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        weft_plugin_load(plugin);
        if (answers_to(plugin, name))
            return WEFT_SUCCESS;
    }
    return no_such_component(framework, name);
}

/* Of equal priorities, the first found stays ahead. */
static void insert_by_priority(weft_candidate **place, weft_candidate *candidate)
{
    while (*place && (*place)->priority >= candidate->priority)
        place = &(*place)->next;
    candidate->next = *place;
    *place = candidate;
}

static int open_components(weft_framework *framework)
{
    WEFT_TRY(weft_plugins_find());
    bool excludes;
    const char *list = listed_names(framework, &excludes);
    for (char name[WEFT_WORD_BYTES]; !excludes && weft_word_next(&list, name);)
        WEFT_TRY(load_included(framework, name));

    framework->state->ranked = NULL;
    for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        if (!weft_plugin_excluded(plugin))
            weft_plugin_load(plugin);
        if (weft_plugin_excluded(plugin)) /* perhaps by an alias, which only loading reveals */
            continue;
        WEFT_TRY(weft_plugin_prepare(plugin));
        if (plugin->stage == WEFT_PLUGIN_READY)
            insert_by_priority(&framework->state->ranked, &plugin->candidate);
    }
    return WEFT_SUCCESS;
}

int weft_framework_open(weft_framework *framework, const weft_candidate **ranked)
{
    if (!framework->state->open)
        WEFT_TRY(open_components(framework));
    framework->state->open = true;
    *ranked = framework->state->ranked;
    return WEFT_SUCCESS;
}

int weft_candidates_below(const weft_candidate *wrapper, const weft_candidate **ranked)
{
    const weft_plugin *wrapping = (const weft_plugin *)wrapper;
    struct weft_framework_state *state = wrapping->framework->state;
    bool excludes;
    listed_names(wrapping->framework, &excludes);
    *ranked = wrapper->next;
    if (wrapper->next || excludes || weft_plugin_excluded(wrapping))
        return WEFT_SUCCESS;
    state->unnamed = NULL;
    for (weft_plugin *plugin = state->plugins; plugin; plugin = plugin->next) {
        WEFT_TRY(weft_plugin_prepare(plugin));
        if (plugin->stage == WEFT_PLUGIN_READY && weft_plugin_excluded(plugin) &&
            plugin->candidate.priority < wrapper->priority)
            insert_by_priority(&state->unnamed, &plugin->candidate);
    }
    *ranked = state->unnamed;
    return WEFT_SUCCESS;
}

static int prepare_components(bool excluded_too)
{
    WEFT_TRY(weft_plugins_find());
    for (weft_framework *framework = frameworks; framework; framework = framework->next)
        for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next)
            if (excluded_too || !weft_plugin_excluded(plugin))
                WEFT_TRY(weft_plugin_prepare(plugin));
    return WEFT_SUCCESS;
}

int weft_components_open_all(void)
{
    return prepare_components(true);
}

int weft_components_open_allowed(void)
{
    return prepare_components(false);
}

static const weft_framework *framework_of(const weft_component *component)
{
    const weft_framework *framework = frameworks;
    while (framework && strcmp(framework->name, component->framework) != 0)
        framework = framework->next;
    return framework;
}

bool weft_component_requested(const weft_component *component)
{
    const weft_framework *framework = framework_of(component);
    if (!framework)
        return false;
    bool excludes;
    const char *list = listed_names(framework, &excludes);
    for (char name[WEFT_WORD_BYTES]; !excludes && weft_word_next(&list, name);)
        if (strcasecmp(component->name, name) == 0 || weft_word_find(component->aliases, name) >= 0)
            return true;
    return false;
}

void weft_log(const weft_component *component, int level, const char *format, ...)
{
    const weft_framework *framework = framework_of(component);
    if (!framework || framework->state->verbose < level)
        return;
    char text[WEFT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weft_say("%s/%s: %s", component->framework, component->name, text);
}
