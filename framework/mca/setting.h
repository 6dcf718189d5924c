/* What the user has set, from every source, whether or not a parameter has that name. */
#ifndef WEFT_MCA_SETTING_H
#define WEFT_MCA_SETTING_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

/* In rising precedence. */
typedef enum weft_setting_source {
    WEFT_FROM_INSTALLATION_FILE,
    WEFT_FROM_USER_FILE,
    WEFT_FROM_OMPI_ENVIRONMENT,
    WEFT_FROM_ENVIRONMENT,
    WEFT_FROM_MPIEXEC,
    WEFT_FROM_TOOL,
} weft_setting_source;

typedef struct weft_setting {
    const char *name, *text;
    weft_setting_source source;
    const char *origin; /* for messages: "WEFT_MCA_btl", "--mca btl", "btl (FILE, line 3)" */
    bool known;         /* some parameter has this name */
    SLIST_ENTRY(weft_setting) link;
} weft_setting;

/* One allocation that holds copies of the texts, and is in no list; or NULL. */
weft_setting *weft_setting_new(weft_setting_source source, const char *name, size_t name_bytes,
                               const char *text, const char *origin);

/* Reads the parameter files and the environment, unless it has done so before. */
int weft_settings_read(void);

/* The first of all settings, which are in falling precedence. They last until exit. */
weft_setting *weft_settings(void);

#define WEFT_FOR_EACH_SETTING(name)                                                                \
    for (weft_setting *name = weft_settings(); name; name = SLIST_NEXT(name, link))

#endif
