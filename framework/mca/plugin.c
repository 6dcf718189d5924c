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
#include <weft/util.h>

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
    WEFT_FOR_EACH_PLUGIN (known, framework)
        if (strcmp(known->path, path) == 0)
            return WEFT_SUCCESS;
    size_t name_bytes = strlen(name) + 1, path_bytes = strlen(path) + 1;
    weft_plugin *plugin = calloc(1, sizeof *plugin + name_bytes + path_bytes);
    if (!plugin)
        return weft_out_of_memory();
    plugin->framework = framework;
    plugin->name = memcpy(plugin + 1, name, name_bytes);
    plugin->path = memcpy(plugin->name + name_bytes, path, path_bytes);
    STAILQ_INSERT_TAIL(&framework->state->plugins, plugin, link);
    return WEFT_SUCCESS;
}

/* libltdl offers every file in a folder, without its extension. */
static int consider_file(const char *stem, void *unused)
{
    (void)unused;
    static char path[PATH_MAX]; /* too long for the stack */
    WEFT_FOR_EACH_FRAMEWORK (framework) {
        const char *name = weft_word_after(basename(stem), framework->name);
        if (name && snprintf(path, sizeof path, "%s.so", stem) < PATH_MAX &&
            access(path, F_OK) == 0)
            return add_plugin(framework, name, path);
    }
    return WEFT_SUCCESS;
}

/* libltdl treats an unreadable folder as empty, so only errno shows that a resource ran out. */
static bool lacks_resources(void)
{
    return errno == ENOMEM || errno == EMFILE || errno == ENFILE;
}

static int search_folder(const char *folder)
{
    errno = 0;
    WEFT_TRY(lt_dlforeachfile(folder, consider_file, NULL));
    if (lacks_resources())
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
                          lacks_resources() ? strerror(errno) : lt_dlerror());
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
    memcpy(&plugin->descriptor, found, weft_min(found->size, sizeof *found));
    WEFT_TRY(check_descriptor(plugin));

    void *ops = calloc(1, plugin->framework->ops_size);
    if (!ops)
        return weft_out_of_memory();
    plugin->candidate.ops =
        memcpy(ops, found->ops, weft_min(found->ops_size, plugin->framework->ops_size));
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
        if (!lacks_resources())
            skip(plugin);
        return;
    }
    plugin->stage = WEFT_PLUGIN_LOADED;
    weft_log(plugin->candidate.component, 10, "loaded from %s", plugin->path);
}

/* Among the files for one component name, the first that loads shadows the others. */
void weft_plugin_load(weft_plugin *plugin)
{
    bool hidden = false;
    WEFT_FOR_EACH_PLUGIN (other, plugin->framework) {
        if (strcmp(other->name, plugin->name) != 0)
            continue;
        if (hidden)
            other->stage = WEFT_PLUGIN_SHADOWED;
        else if (other->stage == WEFT_PLUGIN_FOUND)
            load_one(other);
        if (other->stage == WEFT_PLUGIN_FOUND)
            return;
        hidden |= other->stage >= WEFT_PLUGIN_LOADED;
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
