/* The registry of parameters, and the settings that give them their values. */
#ifndef WEFT_MCA_PARAM_H
#define WEFT_MCA_PARAM_H

#include "mca/setting.h"

#include <weft/component.h>

/* A registered parameter. It lasts until exit. */
typedef struct weft_param_entry {
    const weft_param *row;           /* its type, default, help and value */
    const char *framework;           /* NULL for the core's own */
    const weft_component *component; /* NULL for the core's and a framework's own */
    const weft_setting *setting;     /* what gave it its value, or NULL for the default */
    weft_setting *written;           /* the latest setting that weft_param_set made */
    STAILQ_ENTRY(weft_param_entry) link;
    char name[]; /* in full */
} weft_param_entry;

/* The first of all parameters. The list only grows, at its end, as components open; see
   weft_components_open_all. */
const weft_param_entry *weft_params(void);

#define WEFT_FOR_EACH_PARAM(name)                                                                  \
    for (const weft_param_entry *name = weft_params(); name; name = STAILQ_NEXT(name, link))

/* The parameter with this full name, or NULL. */
const weft_param_entry *weft_param_find(const char *name);

/* Registers a table for its owners, and fills in the defaults. The next weft_params_load applies
   the settings. An error registers nothing. */
int weft_params_add(const weft_param *table, const char *framework,
                    const weft_component *component);

/* The same for a constructor, whose error weft_params_load reports. */
void weft_params_register_for(const weft_param *table, const char *framework);
void weft_params_register(const weft_param *table);

/* Registers a table of the core's own, whose rows have their full names. */
#define WEFT_CORE_PARAMS(...)                                                                      \
    __attribute__((constructor)) static void register_params(void)                                 \
    {                                                                                              \
        static const weft_param table[] = {__VA_ARGS__, {0}};                                      \
        weft_params_register(table);                                                               \
    }

/* Reads the environment and the parameter files, and fills the parameters that are new since the
   last call. Until then they hold their defaults. */
int weft_params_load(void);

/* Gives a loaded parameter a new value, which overrides every setting. An error changes nothing.
   Messages name `setter` as its origin. */
int weft_param_set(const weft_param_entry *entry, const char *text, const char *setter);

#endif
