/* The files that the ranks' output goes to. Open MPI's options become patterns like Hydra's, with
   two more fields: %j is the job, from 1, and %R the rank with leading zeros. */
#include "../command/options.h"
#include "output.h"
#include "util/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *pattern_of(const char *path, const char *ending)
{
    buffer pattern = {0};
    for (; *path; path++)
        buffer_add(&pattern, *path == '%' ? "%%" : path, *path == '%' ? 2 : 1);
    buffer_add(&pattern, ending, strlen(ending) + 1);
    return pattern.memory;
}

static void set_files(char *rest, const char *out_ending, const char *error_ending)
{
    const char *path = strsep(&rest, ":");
    if (!*path)
        die(STATUS_USAGE, "the name for the ranks' output files is empty");
    options.out_pattern = pattern_of(path, out_ending);
    options.error_pattern = pattern_of(path, error_ending);
    options.copy_output = true;
    for (const char *word; (word = strsep(&rest, ":,"));) {
        if (weft_word_find("nocopy", word) == 0)
            options.copy_output = false;
        else if (weft_word_find("copy,raw,nojobid", word) < 0)
            die(STATUS_USAGE, "the output files have no modifier \"%s\"; there is nocopy", word);
    }
}

void output_parse_folder(char *folder)
{
    set_files(folder, strcasestr(folder, "nojobid") ? "/rank.%R/stdout" : "/%j/rank.%R/stdout",
              strcasestr(folder, "nojobid") ? "/rank.%R/stderr" : "/%j/rank.%R/stderr");
}

void output_parse_list(char *list)
{
    for (char *value; (value = strsep(&list, ","));) {
        bool has_value = value[strcspn(value, "=:")] == '=';
        const char *word = strsep(&value, "=:");
        if (has_value && weft_word_find("dir,directory", word) >= 0)
            output_parse_folder(value);
        else if (has_value && weft_word_find("file,filename", word) >= 0)
            set_files(value, ".%j.%R.out", ".%j.%R.err");
        else if (weft_word_find("tag,tag-detailed,tag-fullname,rank", word) >= 0)
            options.tag_output = true;
        else if (weft_word_find("timestamp", word) == 0)
            options.timestamp_output = true;
        else if (weft_word_find("merge,merge-stderr-to-stdout", word) >= 0)
            options.merge_output = true;
        else
            die(STATUS_USAGE,
                "--output takes tag, timestamp, merge, dir=DIR and file=NAME, but not \"%s\"",
                word);
    }
}

static char *expand_field(const char *pattern, char field, const output_owner *owner)
{
    switch (field) {
    case 'r':
        return formatted("%d", owner->rank);
    case 'R':
        return formatted("%0*d", snprintf(NULL, 0, "%d", owner->size), owner->rank);
    case 'j':
        return formatted("%d", owner->job);
    case 'g':
        return formatted("%d", owner->job - 1);
    case 'p':
        return formatted("%d", owner->node);
    case 'h':
        return formatted("%s", owner->host);
    case '%':
        return formatted("%%");
    default:
        die(STATUS_USAGE, "the pattern \"%s\" may have only %%r, %%h, %%g, %%p and %%%%", pattern);
    }
}

static char *expand(const char *pattern, const output_owner *owner)
{
    buffer path = {0};
    for (const char *next = pattern; *next; next++) {
        char *field = *next == '%' ? expand_field(pattern, *++next, owner) : NULL;
        buffer_add(&path, field ? field : next, field ? strlen(field) : 1);
        free(field);
    }
    buffer_add(&path, "", 1);
    return path.memory;
}

/* Several ranks may share a file, so they append. */
int output_file_open(const char *pattern, const output_owner *owner, int flags)
{
    char *path = expand(pattern, owner);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777); /* open reports what matters */
    }
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
    if (file < 0)
        die(STATUS_FAILED, "cannot write the output of rank %d to %s: %m", owner->rank, path);
    free(path);
    return file;
}

void output_files_truncate(const output_owner *owner)
{
    if (options.out_pattern)
        close(output_file_open(options.out_pattern, owner, O_TRUNC));
    if (options.error_pattern && !options.merge_output)
        close(output_file_open(options.error_pattern, owner, O_TRUNC));
}
