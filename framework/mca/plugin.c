/* Finds the files that hold components, and loads them with libltdl. */
#include "mca/plugin.h"

#include "mca/param.h"
#include "util/installation.h"
#include "util/log.h"
#include "util/words.h"

#include <dlfcn.h>
#include <errno.h>
#include <ltdl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *component_path;
static lt_dladvise local_and_resident;

WEFT_CORE_PARAMS({.name = "component_path",
                  .type = WEFT_PARAM_STRING,
                  .initial = "",
                  .value = &component_path,
                  .help = "Folders to search for components before the installation's, separated "
                          "by colons"})

static int add_plugin(weft_framework *framework, const char *name, const char *path)
{
    weft_plugin **end = &framework->state->plugins;
    for (; *end; end = &(*end)->next)
        if (strcmp((*end)->path, path) == 0)
            return WEFT_SUCCESS;
    size_t name_bytes = strlen(name) + 1, path_bytes = strlen(path) + 1;
    weft_plugin *plugin = calloc(1, sizeof *plugin + name_bytes + path_bytes);
    if (!plugin)
        return weft_out_of_memory();
    plugin->framework = framework;
    plugin->name = memcpy(plugin + 1, name, name_bytes);
    plugin->path = memcpy(plugin->name + name_bytes, path, path_bytes);
    *end = plugin;
    return WEFT_SUCCESS;
}

/* libltdl offers every file in a folder, without its extension. */
static int consider_file(const char *stem, void *unused)
{
    (void)unused;
    static char path[PATH_MAX]; /* too long for the stack */
    for (weft_framework *framework = weft_frameworks(); framework; framework = framework->next) {
        const char *name = weft_word_after(basename(stem), framework->name);
        if (name && snprintf(path, sizeof path, "%s.so", stem) < PATH_MAX &&
            access(path, F_OK) == 0)
            return add_plugin(framework, name, path);
    }
    return WEFT_SUCCESS;
}

/* libltdl takes a folder that it cannot read for an empty one, and only errno tells. */
static bool has_run_short(void)
{
    return errno == ENOMEM || errno == EMFILE || errno == ENFILE;
}

static int search_folder(const char *folder)
{
    errno = 0;
    WEFT_TRY(lt_dlforeachfile(folder, consider_file, NULL));
    if (has_run_short())
        return weft_error(WEFT_ERR_OTHER, "cannot search %s for components: %m", folder);
    return WEFT_SUCCESS;
}

static int search_component_path(void)
{
    for (const char *rest = component_path; *rest;) {
        static char given[PATH_MAX], folder[PATH_MAX];
        size_t length = strcspn(rest, ":");
        snprintf(given, sizeof given, "%.*s", (int)length, rest);
        rest += length + (rest[length] == ':');
        if (length == 0) /* elsewhere an empty entry means the working directory */
            continue;
        if (realpath(given, folder) && access(folder, R_OK | X_OK) == 0)
            WEFT_TRY(search_folder(folder));
        else
            weft_say_once("%s names \"%s\", which cannot be searched: %m",
                          weft_param_find("component_path")->setting->origin, given);
    }
    return WEFT_SUCCESS;
}

int weft_plugins_find(void)
{
    static bool done;
    WEFT_TRY(weft_params_load());
    if (done)
        return WEFT_SUCCESS;
    errno = 0;
    if (!local_and_resident &&
        (lt_dlinit() || lt_dladvise_init(&local_and_resident) ||
         lt_dladvise_local(&local_and_resident) || lt_dladvise_resident(&local_and_resident)))
        return weft_error(WEFT_ERR_OTHER, "cannot start libltdl: %s",
                          has_run_short() ? strerror(errno) : lt_dlerror());
    WEFT_TRY(search_component_path());
    static char installed[PATH_MAX];
    WEFT_TRY(weft_installation_path("weft", installed));
    WEFT_TRY(search_folder(installed));
    done = true;
    return WEFT_SUCCESS;
}

/* libltdl says "file not found" for every failure, so ask the dynamic linker itself. If that
   succeeds, libltdl has lacked memory. */
static int explain_failure_to_open(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *reason = handle ? strerror(errno = ENOMEM) : dlerror();
    size_t length = strlen(path);
    if (strncmp(reason, path, length) == 0 && reason[length] == ':')
        reason += length + strlen(": ");
    weft_set_message("%s", reason);
    if (handle)
        dlclose(handle);
    return WEFT_ERR_OTHER;
}

static int check_descriptor(const weft_plugin *plugin)
{
    const weft_component *found = &plugin->descriptor;
    const weft_framework *framework = plugin->framework;
    if (!found->framework || !found->name || !found->ops)
        return weft_error(WEFT_ERR_OTHER, "its descriptor lacks a name or operations");
    if (strcmp(found->framework, framework->name) != 0 || strcmp(found->name, plugin->name) != 0)
        return weft_error(WEFT_ERR_OTHER, "it holds %s/%s, so its name must be %s_%s.so",
                          found->framework, found->name, found->framework, found->name);
    if (found->framework_version != framework->version)
        return weft_error(WEFT_ERR_OTHER,
                          "it was built for version %u of %s, and this is %u: rebuild it",
                          found->framework_version, framework->name, framework->version);
    return WEFT_SUCCESS;
}

static size_t shorter(size_t a, size_t b)
{
    return a < b ? a : b;
}

static int load(weft_plugin *plugin)
{
    lt_dlhandle handle = lt_dlopenadvise(plugin->path, local_and_resident);
    if (!handle)
        return explain_failure_to_open(plugin->path);
    const weft_component *found = lt_dlsym(handle, "weft_this_component");
    if (!found)
        return weft_error(WEFT_ERR_OTHER, "it is no component: it lacks weft_this_component");
    if (found->abi_version != WEFT_COMPONENT_ABI)
        return weft_error(WEFT_ERR_OTHER,
                          "it was built for component ABI %u, and this is ABI %d: rebuild it",
                          found->abi_version, WEFT_COMPONENT_ABI);
    memcpy(&plugin->descriptor, found, shorter(found->size, sizeof *found));
    WEFT_TRY(check_descriptor(plugin));

    void *ops = calloc(1, plugin->framework->ops_size);
    if (!ops)
        return weft_out_of_memory();
    plugin->candidate.ops =
        memcpy(ops, found->ops, shorter(found->ops_size, plugin->framework->ops_size));
    plugin->candidate.component = found;
    return WEFT_SUCCESS;
}

static void skip(weft_plugin *plugin)
{
    plugin->stage = WEFT_PLUGIN_BROKEN;
    snprintf(plugin->reason, sizeof plugin->reason, "%s", weft_message());
    weft_say_once("skipping %s: %s", plugin->path, plugin->reason);
}

static void load_one(weft_plugin *plugin)
{
    errno = 0;
    if (load(plugin) != WEFT_SUCCESS) {
        if (!has_run_short())
            skip(plugin);
        return;
    }
    plugin->stage = WEFT_PLUGIN_LOADED;
    weft_log(plugin->candidate.component, 10, "loaded from %s", plugin->path);
}

/* Of the files with one name, the first that loads hides the rest. */
void weft_plugin_load(weft_plugin *plugin)
{
    bool hidden = false;
    for (weft_plugin *twin = plugin->framework->state->plugins; twin; twin = twin->next) {
        if (strcmp(twin->name, plugin->name) != 0)
            continue;
        if (hidden)
            twin->stage = WEFT_PLUGIN_SHADOWED;
        else if (twin->stage == WEFT_PLUGIN_FOUND)
            load_one(twin);
        if (twin->stage == WEFT_PLUGIN_FOUND)
            return;
        hidden |= twin->stage >= WEFT_PLUGIN_LOADED;
    }
}

static int add_params(weft_plugin *plugin)
{
    const weft_component *component = plugin->candidate.component;
    snprintf(plugin->initial_priority, sizeof plugin->initial_priority, "%d", component->priority);
    plugin->priority_table[0] = (weft_param){.name = "priority",
                                             .type = WEFT_PARAM_INT,
                                             .initial = plugin->initial_priority,
                                             .value = &plugin->priority,
                                             .help = "The highest priority is asked first",
                                             .least = INT_MIN,
                                             .most = INT_MAX};
    WEFT_TRY(weft_params_add(component->params, component->framework, component));
    return weft_params_add(plugin->priority_table, component->framework, component);
}

int weft_plugin_prepare(weft_plugin *plugin)
{
    weft_plugin_load(plugin);
    /* To go on without it would make this rank choose other components than the rest. */
    if (plugin->stage == WEFT_PLUGIN_FOUND)
        return weft_error(WEFT_ERR_OTHER, "cannot load %s: %s", plugin->path, weft_message());
    if (plugin->stage == WEFT_PLUGIN_LOADED) {
        int result = add_params(plugin);
        if (result == WEFT_SUCCESS)
            plugin->stage = WEFT_PLUGIN_READY;
        else
            skip(plugin);
        if (result == WEFT_ERR_NO_MEM)
            return result;
    }
    WEFT_TRY(weft_params_load());
    plugin->candidate.priority = (int)plugin->priority;
    return WEFT_SUCCESS;
}
