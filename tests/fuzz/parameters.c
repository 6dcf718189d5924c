/* A parameter file, and each of its values as every type and every kind of list. */
#include "mca/setting.c" /* NOLINT(bugprone-suspicious-include): it reads files only once */

#include "btl/tcp/addresses.h"
#include "fuzz.h"
#include "mca/plugin.h"
#include "mca/value.h"
#include "util/words.h"

/* What is accepted lies in its range, and reads back from its own text. */
static void try_as(weft_param_type type, const char *text)
{
    int64_t value = 0, again = 0;
    weft_param row = {"row", type, .value = &value, .least = -5000, .choices = "one,two"};
    if (!succeeded(weft_value_parse(&row, text, "a value")))
        return;
    REQUIRE(value >= row.least);
    const char *shown = weft_value_text(&row);
    row.value = &again;
    REQUIRE(weft_value_parse(&row, shown, "a value") == WEFT_SUCCESS && again == value);
}

static void try_as_components(const char *text)
{
    extern weft_framework weft_osc_framework;
    const weft_candidate *ranked;
    REQUIRE(weft_plugins_find() == WEFT_SUCCESS);
    weft_osc_framework.state->choice = text;
    weft_osc_framework.state->open = false;
    if (succeeded(weft_framework_open(&weft_osc_framework, &ranked)))
        for (; ranked; ranked = ranked->next)
            REQUIRE(!weft_plugin_excluded((const weft_plugin *)ranked));
    weft_osc_framework.state->choice = "";
}

static void try_setting(const weft_setting *setting)
{
    const char *text = setting->text;
    REQUIRE(setting->name[0] && !strpbrk(text, "\r\n"));
    try_as(WEFT_PARAM_BOOL, text);
    try_as(WEFT_PARAM_INT, text);
    try_as(WEFT_PARAM_SIZE, text);
    try_as(WEFT_PARAM_CHOICE, text);
    try_as_components(text);
    succeeded(tcp_check_filters(text, ""));
    REQUIRE(!weft_word_at(text, weft_word_count(text)));
    weft_guess_offer(&(weft_guess){.typed = text}, setting->name);
}

static bool accepts(char *input, size_t bytes)
{
    bool accepted = succeeded(read_lines(WEFT_FROM_USER_FILE, "file", input, bytes));
    weft_setting *read = weft_settings();
    SLIST_INIT(&settings);
    for (weft_setting *next; read; read = next) {
        next = SLIST_NEXT(read, link);
        try_setting(read);
        free(read);
    }
    return accepted;
}
