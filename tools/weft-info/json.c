/* The listing, as JSON. */
#include "listing.h"

#include "mca/value.h"
#include "util/escape.h"
#include "util/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int depth;
static bool is_empty = true; /* the innermost open list or object */

/* Starts a member of an object or, without a key, of a list. */
static void start(const char *key)
{
    if (depth > 0)
        printf("%s\n%*s", is_empty ? "" : ",", 2 * depth, "");
    if (key)
        printf("\"%s\": ", key);
    is_empty = false;
}

static void open_group(const char *key, char bracket)
{
    start(key);
    putchar(bracket);
    depth++;
    is_empty = true;
}

static void close_group(char bracket)
{
    depth--;
    if (!is_empty)
        printf("\n%*s", 2 * depth, "");
    putchar(bracket);
    is_empty = false;
}

static void text(const char *key, const char *value)
{
    start(key);
    if (value)
        weft_write_json_string(stdout, value);
    else
        fputs("null", stdout);
}

static void number(const char *key, int64_t value)
{
    start(key);
    printf("%" PRId64, value);
}

static void words(const char *key, const char *list)
{
    open_group(key, '[');
    for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word);)
        text(NULL, word);
    close_group(']');
}

static void put_value(const weft_param *row)
{
    if (row->type == WEFT_PARAM_INT || row->type == WEFT_PARAM_SIZE) {
        number("value", *(int64_t *)row->value);
        number("least", row->least);
        number("most", row->most ? row->most : INT64_MAX);
    } else if (row->type == WEFT_PARAM_BOOL) {
        start("value");
        fputs(weft_value_text(row), stdout);
    } else {
        text("value", weft_value_text(row));
    }
    if (row->type == WEFT_PARAM_CHOICE)
        words("choices", row->choices);
}

static void put_param(const weft_param_entry *entry)
{
    open_group(NULL, '{');
    text("name", entry->name);
    text("framework", entry->framework);
    text("component", entry->component ? entry->component->name : NULL);
    text("type", param_type(entry->row));
    put_value(entry->row);
    text("default", entry->row->initial ? entry->row->initial : "");
    text("source", entry->setting ? entry->setting->origin : "default");
    text("help", entry->row->help);
    close_group('}');
}

static void put_plugin(const weft_plugin *plugin)
{
    open_group(NULL, '{');
    text("framework", plugin->framework->name);
    text("name", plugin->name);
    text("path", plugin->path);
    text("state", plugin_state(plugin));
    if (plugin->stage == WEFT_PLUGIN_READY) {
        text("summary", plugin->descriptor.summary);
        words("aliases", plugin->descriptor.aliases);
        number("priority", plugin->priority);
    } else if (plugin->stage == WEFT_PLUGIN_BROKEN) {
        text("reason", plugin->reason);
    }
    close_group('}');
}

static void put_framework(const weft_framework *framework)
{
    open_group(NULL, '{');
    text("name", framework->name);
    text("summary", framework->summary);
    number("version", framework->version);
    close_group('}');
}

void print_json(const char *libdir)
{
    open_group(NULL, '{');
    text("version", PACKAGE_VERSION);
    text("libdir", libdir);
    open_group("frameworks", '[');
    WEFT_FOR_EACH_FRAMEWORK (each)
        if (shows_framework(each))
            put_framework(each);
    close_group(']');
    open_group("components", '[');
    WEFT_FOR_EACH_FRAMEWORK (each)
        WEFT_FOR_EACH_PLUGIN (plugin, each)
            if (shows_plugin(plugin))
                put_plugin(plugin);
    close_group(']');
    open_group("parameters", '[');
    WEFT_FOR_EACH_PARAM (entry)
        if (shows_param(entry))
            put_param(entry);
    close_group(']');
    close_group('}');
    putchar('\n');
}
