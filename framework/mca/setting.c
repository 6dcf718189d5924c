/* Reads settings from the parameter files and the environment. */
#include "mca/setting.h"

#include "util/installation.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/error.h>

enum { FILE_LIMIT = 1 << 20 };

static SLIST_HEAD(, weft_setting) settings;

weft_setting *weft_settings(void)
{
    return SLIST_FIRST(&settings);
}

weft_setting *weft_setting_new(weft_setting_source source, const char *name, size_t name_bytes,
                               const char *text, const char *origin)
{
    size_t text_bytes = strlen(text) + 1, origin_bytes = strlen(origin) + 1;
    weft_setting *setting = calloc(1, sizeof *setting + name_bytes + 1 + text_bytes + origin_bytes);
    if (!setting)
        return NULL;
    char *strings = (char *)(setting + 1);
    setting->name = memcpy(strings, name, name_bytes);
    setting->text = memcpy(strings + name_bytes + 1, text, text_bytes);
    setting->origin = memcpy(strings + name_bytes + 1 + text_bytes, origin, origin_bytes);
    setting->source = source;
    return setting;
}

/* Adds a setting that overrides the earlier ones. */
static int add(weft_setting_source source, const char *name, size_t name_bytes, const char *text,
               const char *origin)
{
    weft_setting *setting = weft_setting_new(source, name, name_bytes, text, origin);
    if (!setting)
        return weft_out_of_memory();
    SLIST_INSERT_HEAD(&settings, setting, link);
    return WEFT_SUCCESS;
}

static int read_environment(weft_setting_source source, const char *prefix, const char *shown_as)
{
    size_t prefix_bytes = strlen(prefix);
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, prefix, prefix_bytes) != 0)
            continue;
        const char *name = *variable + prefix_bytes, *equals = strchr(name, '=');
        if (!equals)
            continue;
        char origin[256];
        snprintf(origin, sizeof origin, "%s%.*s", shown_as, (int)(equals - name), name);
        WEFT_TRY(add(source, name, (size_t)(equals - name), equals + 1, origin));
    }
    return WEFT_SUCCESS;
}

/* Lines that are copied from a web page have no-break spaces. */
static size_t blank_bytes(const char *text)
{
    return strncmp(text, "\xC2\xA0", 2) == 0 ? 2 : isspace((unsigned char)*text) != 0;
}

static char *trim(char *text)
{
    while (blank_bytes(text))
        text += blank_bytes(text);
    char *end = text;
    for (char *next = text; *next;)
        if (blank_bytes(next))
            next += blank_bytes(next);
        else
            end = ++next;
    *end = '\0';
    return text;
}

/* The value without its quotes and its comment, or NULL if the quotes do not enclose it. */
static char *bare_value(char *text)
{
    if (*text == '"' || *text == '\'') {
        char *closing = strchr(text + 1, *text);
        if (!closing)
            return NULL;
        *closing = '\0';
        const char *rest = trim(closing + 1);
        return *rest == '\0' || *rest == '#' ? text + 1 : NULL;
    }
    for (char *mark = strchr(text, '#'); mark; mark = strchr(mark + 1, '#'))
        if (mark == text || isblank((unsigned char)mark[-1]))
            *mark = '\0';
    return trim(text);
}

static int read_line(weft_setting_source source, const char *path, int number, char *line)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    line = trim(line);
    if (*line == '\0' || *line == '#')
        return WEFT_SUCCESS;

    size_t name_bytes = 0;
    while (isalnum((unsigned char)line[name_bytes]) || line[name_bytes] == '_')
        name_bytes++;
    char *equals = trim(line + name_bytes);
    if (name_bytes == 0 || *equals != '=')
        return weft_error(WEFT_ERR_OTHER, "%s, line %d: expected NAME = VALUE, and found \"%.80s\"",
                          path, number, line);
    static char origin[PATH_MAX + 256]; /* too long for the stack */
    snprintf(origin, sizeof origin, "%.*s (%s, line %d)", (int)name_bytes, line, path, number);
    const char *value = bare_value(trim(equals + 1));
    if (!value)
        return weft_error(WEFT_ERR_OTHER, "%s has quotes that do not enclose its value", origin);
    return add(source, line, name_bytes, value, origin);
}

static int read_lines(weft_setting_source source, const char *path, char *text, size_t bytes)
{
    if (bytes > FILE_LIMIT)
        return weft_error(WEFT_ERR_OTHER, "%s is over 1 MiB, the limit of a parameter file", path);
    if (memchr(text, '\0', bytes))
        return weft_error(WEFT_ERR_OTHER, "%s is not plain text; save it as UTF-8", path);
    text[bytes] = '\0';
    for (int number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        WEFT_TRY(read_line(source, path, number, line));
    }
    return WEFT_SUCCESS;
}

static int read_file(weft_setting_source source, const char *path)
{
    if (access(path, F_OK) != 0)
        return WEFT_SUCCESS;
    FILE *file = fopen(path, "re");
    if (!file)
        return weft_error(WEFT_ERR_OTHER, "cannot read %s: %m", path);
    char *text = malloc(FILE_LIMIT + 1);
    size_t bytes = text ? fread(text, 1, FILE_LIMIT + 1, file) : 0;
    int result = !text          ? weft_out_of_memory()
                 : ferror(file) ? weft_error(WEFT_ERR_OTHER, "cannot read %s: %m", path)
                                : read_lines(source, path, text, bytes);
    free(text);
    fclose(file);
    return result;
}

static int read_sources(void)
{
    static char path[PATH_MAX];
    WEFT_TRY(weft_installation_path(WEFT_LIB_TO_SYSCONF "/weft-mca-params.conf", path));
    WEFT_TRY(read_file(WEFT_FROM_INSTALLATION_FILE, path));
    const char *home = getenv("HOME");
    if (home && *home && snprintf(path, PATH_MAX, "%s/.weft/mca-params.conf", home) < PATH_MAX)
        WEFT_TRY(read_file(WEFT_FROM_USER_FILE, path));
    WEFT_TRY(read_environment(WEFT_FROM_OMPI_ENVIRONMENT, "OMPI_MCA_", "OMPI_MCA_"));
    WEFT_TRY(read_environment(WEFT_FROM_ENVIRONMENT, "WEFT_MCA_", "WEFT_MCA_"));
    return read_environment(WEFT_FROM_MPIEXEC, "WEFT_MPIEXEC_MCA_", "--mca ");
}

int weft_settings_read(void)
{
    static bool done;
    if (done)
        return WEFT_SUCCESS;
    int result = read_sources();
    done = result == WEFT_SUCCESS;
    for (weft_setting *setting; !done && (setting = SLIST_FIRST(&settings));) {
        SLIST_REMOVE_HEAD(&settings, link);
        free(setting);
    }
    return result;
}
