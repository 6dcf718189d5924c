/* The files that hold components, and all that the loader knows of each. For the loader's own
   parts and for weft-info. The library's lock covers it all, as libltdl needs. */
#ifndef WEFT_MCA_PLUGIN_H
#define WEFT_MCA_PLUGIN_H

#include "mca/loader.h"

typedef enum weft_plugin_stage {
    WEFT_PLUGIN_FOUND,
    WEFT_PLUGIN_BROKEN,   /* `reason` says how */
    WEFT_PLUGIN_SHADOWED, /* a file in an earlier folder holds a component of this name */
    WEFT_PLUGIN_LOADED,   /* candidate.component and candidate.ops are set */
    WEFT_PLUGIN_READY,    /* its parameters are registered, too */
} weft_plugin_stage;

typedef enum weft_verdict { WEFT_UNASKED, WEFT_WAS_CHOSEN, WEFT_HAS_DECLINED } weft_verdict;

typedef struct weft_plugin {
    weft_candidate candidate; /* first, so that a candidate leads to its plugin */
    weft_framework *framework;
    char *name, *path;
    weft_plugin_stage stage;
    weft_verdict verdict; /* in the selection that is under way */
    bool has_carried;     /* the program's data */
    char reason[512];
    weft_component descriptor; /* as long as ours: what an older component lacks is zero */
    int64_t priority;
    char initial_priority[16];
    weft_param priority_table[2];
    struct weft_plugin *next; /* of this framework, in the order of the search */
} weft_plugin;

struct weft_framework_state {
    weft_plugin *plugins;
    weft_candidate *ranked;
    weft_candidate *unnamed; /* see weft_candidates_below */
    bool open;
    const char *choice; /* the parameter NAME */
    int64_t verbose;
    weft_param table[3];
    char verbose_name[48];
};

/* The first of all frameworks, which are in the order of their names. */
weft_framework *weft_frameworks(void);

/* Applies the settings, and lists each framework's files without opening any. */
int weft_plugins_find(void);

/* Takes a plugin that is only found to one of the next three stages. Warns if it is broken.
   For lack of memory or descriptors it stays as it is, and the message says so. */
void weft_plugin_load(weft_plugin *plugin);

/* Loads it, and registers and fills its parameters. A broken plugin is no error; a bad value is. */
int weft_plugin_prepare(weft_plugin *plugin);

/* Whether the framework's parameter rules it out. Its aliases count once it is loaded. */
bool weft_plugin_excluded(const weft_plugin *plugin);

/* The framework's parameter as the user set it, for messages: "WEFT_MCA_btl". */
const char *weft_framework_choice_origin(const weft_framework *framework);

#endif
