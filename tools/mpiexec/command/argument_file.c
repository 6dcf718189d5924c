/* Files that hold arguments: Open MPI's appfiles and tune files, and Hydra's configfiles. */
#include "../base/text_file.h"
#include "options.h"

#include <stdlib.h>
#include <string.h>

/* Splits a line at blanks outside quotes, up to a word that starts with #. The words last until
 * exit. */
static strings split_words(const char *line, const char *place)
{
    static strings kept;
    strings words = {0};
    char *word = allocate(strlen(line) + 1, 1);
    strings_add(&kept, word);
    while (*(line += strspn(line, " \t")) && *line != '#') {
        char quote = '\0';
        strings_add(&words, word);
        for (; *line && (quote || !strchr(" \t", *line)); line++) {
            if (*line == quote)
                quote = '\0';
            else if (!quote && strchr("\"'", *line))
                quote = *line;
            else
                *word++ = *line;
        }
        if (quote)
            die(STATUS_USAGE, "%s: the quote %c is not closed", place, quote);
        *word++ = '\0';
    }
    return words;
}

typedef struct app_lines {
    strings arguments;
    bool is_continued; /* the latest line ended in a backslash */
} app_lines;

static void add_app_line(char *line, const char *place, void *context)
{
    app_lines *file = context;
    strings words = split_words(line, place);
    if (words.count == 0)
        return;
    if (file->arguments.count > 0 && !file->is_continued)
        strings_add(&file->arguments, ":");
    const char *last = words.items[words.count - 1];
    file->is_continued = strcmp(last, "\\") == 0;
    words.count -= file->is_continued || strcmp(last, ":") == 0;
    for (size_t i = 0; i < words.count; i++)
        strings_add(&file->arguments, words.items[i]);
    free(words.items);
}

char **app_file_read(const char *path)
{
    app_lines file = {0};
    text_file_read(path, add_app_line, &file);
    if (file.arguments.count == 0)
        die(STATUS_USAGE, "%s names no program", path);
    return file.arguments.items;
}

static bool is_option(const char *word, const char *name)
{
    return *word == '-' && strcmp(word + 1 + (word[1] == '-'), name) == 0;
}

/* NAME = VALUE, as in a parameter file. */
static void apply_assignment(char *line, char *equals, const char *place)
{
    *equals = '\0';
    strings name = split_words(line, place), value = split_words(equals + 1, place);
    if (name.count != 1)
        die(STATUS_USAGE, "%s: expected one name before the equals sign", place);
    char *text = formatted("%s", "");
    for (size_t i = 0; i < value.count; i++) {
        char *longer = formatted("%s%s%s", text, i ? " " : "", value.items[i]);
        free(text);
        text = longer;
    }
    options_set_parameter(*name.items, text);
    free(text);
    free(name.items);
    free(value.items);
}

static void apply_tune_line(char *line, const char *place, void *unused)
{
    (void)unused;
    line += strspn(line, " \t");
    if (*line != '-' && *line != '#' && strchr(line, '=')) {
        apply_assignment(line, strchr(line, '='), place);
        return;
    }
    strings words = split_words(line, place);
    for (char **word = words.items; word && *word; word += 2) {
        if (is_option(*word, "x") && word[1]) {
            options_export(&options.environment, word[1]);
        } else if (is_option(*word, "mca") && word[1] && word[2]) {
            options_set_parameter(word[1], word[2]);
            word++;
        } else {
            die(STATUS_USAGE,
                "%s: expected --mca NAME VALUE, -x NAME[=VALUE] or NAME = VALUE, and found "
                "\"%.80s\"",
                place, *word);
        }
    }
    free(words.items);
}

void tune_files_read(char *paths)
{
    while (paths)
        text_file_read(strsep(&paths, ","), apply_tune_line, NULL);
}
