/* What weft-info lists, whichever form it prints. */
#ifndef WEFT_INFO_LISTING_H
#define WEFT_INFO_LISTING_H

#include "mca/param.h"
#include "mca/plugin.h"

/* Narrows the listing to what these name: frameworks, FRAMEWORK/COMPONENT, or parameters. */
int listing_narrow(char **names, int count);

bool shows_param(const weft_param_entry *entry);
bool shows_plugin(const weft_plugin *plugin);
bool shows_framework(const weft_framework *framework);

/* "available", "excluded", "shadowed" or "broken". */
const char *plugin_state(const weft_plugin *plugin);
const char *param_type(const weft_param *row);

void print_plain(const char *libdir);
void print_json(const char *libdir);

#endif
