/* The choice among a framework's components, and the explanation that --explain prints. */
#include "mca/param.h"
#include "mca/plugin.h"
#include "util/hash.h"
#include "util/log.h"
#include "util/text.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct explanation {
    char line[WEFT_MESSAGE_BYTES];
} explanation;

static bool explain;

WEFT_CORE_PARAMS({.name = "explain",
                  .type = WEFT_PARAM_BOOL,
                  .initial = "false",
                  .value = &explain,
                  .help = "Print which components were chosen, and why the others were not"})

void weft_candidate_chosen(const weft_candidate *candidate)
{
    ((weft_plugin *)candidate)->outcome = WEFT_WAS_CHOSEN;
}

void weft_candidate_carries(const weft_candidate *candidate)
{
    ((weft_plugin *)candidate)->has_carried = true;
}

void weft_candidate_declined(const weft_candidate *candidate)
{
    weft_plugin *plugin = (weft_plugin *)candidate;
    plugin->outcome = WEFT_HAS_DECLINED;
    snprintf(plugin->reason, sizeof plugin->reason, "%s", weft_message());
    weft_log(candidate->component, 10, "declined: %s", plugin->reason);
}

static void reset_outcomes(const weft_framework *framework)
{
    WEFT_FOR_EACH_PLUGIN (plugin, framework)
        plugin->outcome = WEFT_NOT_QUERIED;
}

WEFT_PRINTF(2, 3) static void append(explanation *text, const char *format, ...)
{
    size_t used = strlen(text->line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->line + used, sizeof text->line - used, format, arguments);
    va_end(arguments);
}

static void list_chosen(explanation *text, const weft_framework *framework)
{
    int count = 0;
    const weft_candidate *lists[] = {framework->state->ranked, framework->state->unnamed};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const weft_candidate *each = lists[list]; each; each = each->next)
            if (((const weft_plugin *)each)->outcome == WEFT_WAS_CHOSEN)
                append(text, "%s %s (priority %d)", count++ ? "," : "", each->component->name,
                       each->priority);
    if (count == 0)
        append(text, " nothing");
}

static void list_rejected(explanation *text, const weft_framework *framework)
{
    WEFT_FOR_EACH_PLUGIN (plugin, framework) {
        if (plugin->stage == WEFT_PLUGIN_SHADOWED || plugin->outcome == WEFT_WAS_CHOSEN)
            continue;
        if (plugin->outcome == WEFT_HAS_DECLINED)
            append(text, "; %s declined: %s", plugin->name, plugin->reason);
        else if (weft_plugin_excluded(plugin))
            append(text, "; %s is excluded by %s", plugin->name,
                   weft_framework_choice_origin(framework));
        else if (plugin->stage == WEFT_PLUGIN_BROKEN)
            append(text, "; %s cannot be loaded: %s", plugin->name, plugin->reason);
        else
            append(text, "; %s was not needed (priority %d)", plugin->name,
                   plugin->candidate.priority);
    }
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void print_unless_repeated(const char *line)
{
    static void *printed;
    if (tfind(line, &printed, compare_lines))
        return;
    weft_say_once("%s", line);
    char *copy = strdup(line);
    if (copy && !tsearch(copy, &printed, compare_lines))
        free(copy);
}

void weft_framework_explain(weft_framework *framework, const char *subject)
{
    if (explain && weft_log_speaks_for_job()) {
        explanation text = {""};
        append(&text, "%s: %s", framework->name, subject ? "for " : "chose");
        if (subject)
            append(&text, "%s, chose", subject);
        list_chosen(&text, framework);
        list_rejected(&text, framework);
        print_unless_repeated(text.line);
    }
    reset_outcomes(framework);
}

int weft_framework_none(weft_framework *framework, const char *subject)
{
    explanation text = {""};
    append(&text, "no %s component can serve %s", framework->name, subject ? subject : "this job");
    list_rejected(&text, framework);
    if (STAILQ_EMPTY(&framework->state->plugins))
        append(&text, "; none is installed, and WEFT_MCA_component_path leads to none");
    else if (framework->state->choice[0])
        append(&text, ". Change %s, which is \"%s\"", weft_framework_choice_origin(framework),
               framework->state->choice);
    else
        append(&text, ". WEFT_MCA_%s chooses among them", framework->name);
    reset_outcomes(framework);
    return weft_error(WEFT_ERR_OTHER, "%s", text.line);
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
        reset_outcomes(framework);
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
