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

enum { MAX_FRAMEWORKS = 16 };

static SLIST_HEAD(, weft_framework) frameworks;

weft_framework *weft_frameworks(void)
{
    return SLIST_FIRST(&frameworks);
}

const weft_framework *weft_framework_find(const char *name)
{
    WEFT_FOR_EACH_FRAMEWORK (framework)
        if (strcmp(framework->name, name) == 0)
            return framework;
    return NULL;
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
    static struct weft_framework_state states[MAX_FRAMEWORKS];
    static int count;
    if (count == MAX_FRAMEWORKS) {
        weft_say("cannot register the framework %s: raise MAX_FRAMEWORKS", framework->name);
        abort();
    }
    framework->state = &states[count++];
    STAILQ_INIT(&framework->state->plugins);
    register_params(framework);
    weft_framework *previous = NULL;
    WEFT_FOR_EACH_FRAMEWORK (other)
        if (strcmp(other->name, framework->name) < 0)
            previous = other;
    if (previous)
        SLIST_INSERT_AFTER(previous, framework, link);
    else
        SLIST_INSERT_HEAD(&frameworks, framework, link);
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

static bool has_name(const weft_plugin *plugin, const char *name)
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
        listed = has_name(plugin, name + (name[0] == '^')); /* ^a,^b can only mean ^a,b */
    return listed == excludes && !plugin->framework->state->allows_all;
}

static int no_such_component(const weft_framework *framework, const char *name)
{
    char installed[512] = "";
    weft_guess guess = {.typed = name};
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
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

/* Open MPI's components from versions 3 to 5, which job scripts name. */
static bool is_open_mpi_component(const weft_framework *framework, const char *name)
{
    static const struct {
        const char *framework, *names;
    } known[] = {
        {"btl", "openib,uct,usnic,ugni,smcuda,portals4,scif"},
        {"coll", "basic,tuned,libnbc,inter,self,sync,han,adapt,hcoll,fca,ucc,cuda,accelerator,xhc,"
                 "acoll,ftagree,portals4,monitoring"},
        {"osc", "rdma,pt2pt,ucx,portals4,monitoring"},
        {"pml", "cm,yalla,monitoring"},
        {"sharedfp", "individual"},
        {"fs", "ufs,lustre,gpfs,pvfs2,ime"},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].framework, framework->name) == 0)
            return weft_word_find(known[i].names, name) >= 0;
    return false;
}

/* Loads what one name in an include list stands for. Only an alias makes it open other files.
   Declines a component of Open MPI's that we lack. */
static int load_included(const weft_framework *framework, const char *name)
{
    const char *origin = weft_framework_choice_origin(framework);
    if (strchr(name, '^'))
        return weft_error(WEFT_ERR_OTHER,
                          "%s is \"%s\", but ^ may only come first, where it excludes every name",
                          origin, framework->state->choice);
    const weft_plugin *broken = NULL;
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
        if (!has_name(plugin, name))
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
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
        weft_plugin_load(plugin);
        if (has_name(plugin, name))
            return WEFT_SUCCESS;
    }
    return is_open_mpi_component(framework, name) ? WEFT_DECLINED
                                                  : no_such_component(framework, name);
}

/* Among equal priorities, the component that was found first comes first. */
static void insert_by_priority(weft_candidate **place, weft_candidate *candidate)
{
    while (*place && (*place)->priority >= candidate->priority)
        place = &(*place)->next;
    candidate->next = *place;
    *place = candidate;
}

/* Our components divide the work differently from Open MPI's, so the nearest to one that we lack is
   whichever has the highest priority for the job. */
static int load_include_list(const weft_framework *framework)
{
    char lacking[256] = "";
    bool excludes;
    const char *list = listed_names(framework, &excludes);
    for (char name[WEFT_WORD_BYTES]; !excludes && weft_word_next(&list, name);) {
        int result = load_included(framework, name);
        size_t used = strlen(lacking);
        if (result == WEFT_DECLINED)
            snprintf(lacking + used, sizeof lacking - used, "%s%.32s", used ? ", " : "", name);
        else if (result != WEFT_SUCCESS)
            return result;
    }
    framework->state->allows_all = *lacking != '\0';
    if (*lacking)
        weft_say_once(
            "%s names Open MPI's %s, which Weft lacks; its own best %s components are used instead",
            weft_framework_choice_origin(framework), lacking, framework->name);
    return WEFT_SUCCESS;
}

static int open_components(weft_framework *framework)
{
    WEFT_TRY(weft_plugins_find());
    WEFT_TRY(load_include_list(framework));
    framework->state->ranked = NULL;
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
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
    WEFT_FOR_EACH_PLUGIN (plugin, wrapping->framework) {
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
    WEFT_FOR_EACH_FRAMEWORK (framework)
        WEFT_FOR_EACH_PLUGIN (plugin, framework)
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

bool weft_component_requested(const weft_component *component)
{
    const weft_framework *framework = weft_framework_find(component->framework);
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
    const weft_framework *framework = weft_framework_find(component->framework);
    if (!framework || framework->state->verbose < level)
        return;
    char text[WEFT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weft_say("%s/%s: %s", component->framework, component->name, text);
}
