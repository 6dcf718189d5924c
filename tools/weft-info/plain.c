/* The listing, for people. */
#include "listing.h"

#include "mca/value.h"

#include <stdio.h>
#include <string.h>

static void print_param(const weft_param_entry *entry, int indent)
{
    const weft_param *row = entry->row;
    const char *quote = row->type == WEFT_PARAM_STRING ? "\"" : "";
    printf("%*s%s = %s%s%s  ", indent, "", entry->name, quote, weft_value_text(row), quote);
    if (entry->setting)
        printf("[from %s; default %s%s%s]\n", entry->setting->origin, quote,
               row->initial ? row->initial : "", quote);
    else
        printf("[default]\n");
    printf("%*s%s", indent + 4, "", row->help ? row->help : "");
    if (row->type == WEFT_PARAM_CHOICE)
        printf(" (%s)", row->choices);
    putchar('\n');
}

static void print_params(const char *framework, const weft_component *component, int indent)
{
    WEFT_FOR_EACH_PARAM (entry)
        if (entry->component == component && shows_param(entry) &&
            strcmp(entry->framework ? entry->framework : "", framework) == 0)
            print_param(entry, indent);
}

static void print_plugin(const weft_plugin *plugin)
{
    const weft_component *component = &plugin->descriptor;
    printf("\n  %s/%s [%s]: ", plugin->framework->name, plugin->name, plugin_state(plugin));
    if (plugin->stage == WEFT_PLUGIN_SHADOWED)
        printf("an earlier folder holds a component of this name");
    else if (plugin->stage != WEFT_PLUGIN_READY)
        printf("%s", plugin->reason);
    else if (component->summary)
        printf("%s", component->summary);
    if (plugin->stage == WEFT_PLUGIN_READY && component->aliases)
        printf(" (also called %s)", component->aliases);
    printf("\n    %s\n", plugin->path);
    if (plugin->stage == WEFT_PLUGIN_READY)
        print_params(plugin->framework->name, plugin->candidate.component, 4);
}

void print_plain(const char *libdir)
{
    printf("%s in %s\n", PACKAGE_STRING, libdir);
    print_params("", NULL, 2);
    WEFT_FOR_EACH_FRAMEWORK (each) {
        if (!shows_framework(each))
            continue;
        printf("\n%s: %s\n", each->name, each->summary);
        print_params(each->name, NULL, 2);
        WEFT_FOR_EACH_PLUGIN (plugin, each)
            if (shows_plugin(plugin))
                print_plugin(plugin);
    }
}
