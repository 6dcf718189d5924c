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

typedef enum weft_outcome { WEFT_NOT_QUERIED, WEFT_WAS_CHOSEN, WEFT_HAS_DECLINED } weft_outcome;

typedef struct weft_plugin {
    weft_candidate candidate; /* first, so that a candidate can be cast to its plugin */
    weft_framework *framework;
    char *name, *path;
    weft_plugin_stage stage;
    weft_outcome outcome; /* in the selection that is under way */
    bool has_carried;     /* see weft_candidate_carries */
    char reason[512];
    weft_component descriptor; /* a full-size copy, in which the fields that it lacks are zero */
    int64_t priority;
    char initial_priority[16];
    weft_param priority_table[2];
    STAILQ_ENTRY(weft_plugin) link; /* of this framework, in the order of the search */
} weft_plugin;

struct weft_framework_state {
    STAILQ_HEAD(, weft_plugin) plugins;
    weft_candidate *ranked;
    weft_candidate *unnamed; /* see weft_candidates_below */
    bool open;
    const char *choice; /* the parameter NAME */
    bool allows_all;    /* it names a component of Open MPI's that we lack */
    int64_t verbose;
    weft_param table[3];
    char verbose_name[48];
};

/* The first of all frameworks, which are in the order of their names. */
weft_framework *weft_frameworks(void);

#define WEFT_FOR_EACH_FRAMEWORK(name)                                                              \
    for (weft_framework *name = weft_frameworks(); name; name = SLIST_NEXT(name, link))

#define WEFT_FOR_EACH_PLUGIN(name, framework)                                                      \
    for (weft_plugin *name = STAILQ_FIRST(&(framework)->state->plugins); name;                     \
         name = STAILQ_NEXT(name, link))

/* NULL if no framework has this name. */
const weft_framework *weft_framework_find(const char *name);

/* Applies the settings, and lists each framework's files without opening any. */
int weft_plugins_find(void);

/* Opens the file of a plugin that is at the stage FOUND, and warns if it is broken. If memory or
   file descriptors run out, the stage stays FOUND and this thread's message gives the cause. */
void weft_plugin_load(weft_plugin *plugin);

/* Loads it, and registers and fills its parameters. A broken plugin is no error; a bad value is. */
int weft_plugin_prepare(weft_plugin *plugin);

/* Whether the framework's parameter rules it out. Its aliases count once it is loaded. */
bool weft_plugin_excluded(const weft_plugin *plugin);

/* The framework's parameter as the user set it, for messages: "WEFT_MCA_btl". */
const char *weft_framework_choice_origin(const weft_framework *framework);

#endif
