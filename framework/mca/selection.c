/* The choice among a framework's components, and the account of why each won or lost. */
#include "mca/param.h"
#include "mca/plugin.h"
#include "util/hash.h"
#include "util/log.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct account {
    char text[WEFT_MESSAGE_BYTES];
} account;

typedef struct printed_line {
    struct printed_line *next;
    char text[];
} printed_line;

static bool explain;

WEFT_CORE_PARAMS({.name = "explain",
                  .type = WEFT_PARAM_BOOL,
                  .initial = "false",
                  .value = &explain,
                  .help = "Print which components were chosen, and why the others were not"})

void weft_candidate_chosen(const weft_candidate *candidate)
{
    ((weft_plugin *)candidate)->verdict = WEFT_WAS_CHOSEN;
}

void weft_candidate_carries(const weft_candidate *candidate)
{
    ((weft_plugin *)candidate)->has_carried = true;
}

void weft_candidate_declined(const weft_candidate *candidate)
{
    weft_plugin *plugin = (weft_plugin *)candidate;
    plugin->verdict = WEFT_HAS_DECLINED;
    snprintf(plugin->reason, sizeof plugin->reason, "%s", weft_message());
    weft_log(candidate->component, 10, "declined: %s", plugin->reason);
}

static void forget_verdicts(const weft_framework *framework)
{
    for (weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next)
        plugin->verdict = WEFT_UNASKED;
}

WEFT_PRINTF(2, 3) static void tell(account *story, const char *format, ...)
{
    size_t used = strlen(story->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(story->text + used, sizeof story->text - used, format, arguments);
    va_end(arguments);
}

static void tell_winners(account *story, const weft_framework *framework)
{
    int winners = 0;
    const weft_candidate *lists[] = {framework->state->ranked, framework->state->unnamed};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const weft_candidate *each = lists[list]; each; each = each->next)
            if (((const weft_plugin *)each)->verdict == WEFT_WAS_CHOSEN)
                tell(story, "%s %s (priority %d)", winners++ ? "," : "", each->component->name,
                     each->priority);
    if (winners == 0)
        tell(story, " nothing");
}

static void tell_losers(account *story, const weft_framework *framework)
{
    for (const weft_plugin *plugin = framework->state->plugins; plugin; plugin = plugin->next) {
        if (plugin->stage == WEFT_PLUGIN_SHADOWED || plugin->verdict == WEFT_WAS_CHOSEN)
            continue;
        if (plugin->verdict == WEFT_HAS_DECLINED)
            tell(story, "; %s declined: %s", plugin->name, plugin->reason);
        else if (weft_plugin_excluded(plugin))
            tell(story, "; %s is excluded by %s", plugin->name,
                 weft_framework_choice_origin(framework));
        else if (plugin->stage == WEFT_PLUGIN_BROKEN)
            tell(story, "; %s cannot be loaded: %s", plugin->name, plugin->reason);
        else
            tell(story, "; %s was not needed (priority %d)", plugin->name,
                 plugin->candidate.priority);
    }
}

static void print_unless_repeated(const char *text)
{
    static printed_line *printed;
    for (const printed_line *line = printed; line; line = line->next)
        if (strcmp(line->text, text) == 0)
            return;
    weft_say_once("%s", text);
    size_t bytes = strlen(text) + 1;
    printed_line *line = malloc(sizeof *line + bytes);
    if (!line)
        return;
    memcpy(line->text, text, bytes);
    line->next = printed;
    printed = line;
}

void weft_framework_explain(weft_framework *framework, const char *subject)
{
    if (explain && weft_log_speaks_for_job()) {
        account story = {""};
        tell(&story, "%s: %s", framework->name, subject ? "for " : "chose");
        if (subject)
            tell(&story, "%s, chose", subject);
        tell_winners(&story, framework);
        tell_losers(&story, framework);
        print_unless_repeated(story.text);
    }
    forget_verdicts(framework);
}

int weft_framework_none(weft_framework *framework, const char *subject)
{
    account story = {""};
    tell(&story, "no %s component can serve %s", framework->name, subject ? subject : "this job");
    tell_losers(&story, framework);
    if (!framework->state->plugins)
        tell(&story, "; none is installed, and WEFT_MCA_component_path leads to none");
    else if (framework->state->choice[0])
        tell(&story, ". Change %s, which is \"%s\"", weft_framework_choice_origin(framework),
             framework->state->choice);
    else
        tell(&story, ". WEFT_MCA_%s chooses among them", framework->name);
    forget_verdicts(framework);
    return weft_error(WEFT_ERR_OTHER, "%s", story.text);
}

int weft_framework_select(weft_framework *framework, const char *subject,
                          int (*ask)(const weft_candidate *candidate, void *context), void *context,
                          const weft_candidate **chosen)
{
    const weft_candidate *candidate;
    WEFT_TRY(weft_framework_open(framework, &candidate));
    for (; candidate; candidate = candidate->next) {
        int result = ask(candidate, context);
        if (result == WEFT_DECLINED) {
            weft_candidate_declined(candidate);
            continue;
        }
        if (result == WEFT_SUCCESS) {
            *chosen = candidate;
            weft_candidate_chosen(candidate);
            weft_framework_explain(framework, subject);
        }
        forget_verdicts(framework);
        return result;
    }
    return weft_framework_none(framework, subject);
}

uint64_t weft_candidates_hash(const weft_candidate *candidate)
{
    uint64_t hash = WEFT_HASH_SEED;
    for (; candidate; candidate = candidate->next)
        hash = weft_hash_text(hash, candidate->component->name);
    return hash;
}

int weft_framework_open_collective(weft_framework *framework, weft_compare_ranks *compare,
                                   void *context, const weft_candidate **ranked)
{
    bool equal;
    int result = weft_framework_open(framework, ranked);
    uint64_t hash = result == WEFT_SUCCESS ? weft_candidates_hash(*ranked) : 0;
    WEFT_TRY(compare(result, hash, &equal, context));
    if (!equal)
        return weft_error(WEFT_ERR_OTHER,
                          "the ranks differ in their %s components or in those priorities; give "
                          "WEFT_MCA_%s one value on all of them",
                          framework->name, framework->name);
    return WEFT_SUCCESS;
}
