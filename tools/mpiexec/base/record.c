/* Reads and writes records. */
#include "record.h"

#include <common/pmi1/wire.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *read_word(reader *from)
{
    char *word = from->next, *zero = memchr(word, '\0', (size_t)(from->end - word));
    from->is_malformed |= !zero;
    if (from->is_malformed)
        return "";
    from->next = zero + 1;
    return word;
}

char *read_optional(reader *from)
{
    char *word = read_word(from);
    return *word ? word : NULL;
}

int read_number(reader *from)
{
    int number = 0;
    from->is_malformed |= !pmi_parse_int(read_word(from), &number) || number < 0;
    return from->is_malformed ? 0 : number;
}

uint64_t read_wide(reader *from)
{
    char *word = read_word(from), *end;
    uint64_t number = strtoull(word, &end, 10);
    from->is_malformed |= end == word || *end;
    return from->is_malformed ? 0 : number;
}

strings read_list(reader *from)
{
    strings list = {0};
    for (int left = read_number(from); left > 0 && !from->is_malformed; left--)
        strings_add(&list, read_word(from));
    return list;
}

program *read_program(reader *from)
{
    program *read = allocate(1, sizeof *read);
    read->ranks = read_number(from);
    read->folder = read_optional(from);
    read->search = read_optional(from);
    const char *host = read_optional(from);
    if (host)
        strings_add(&read->hosts, host);
    read->argv = read_list(from).items;
    from->is_malformed |= !read->argv;
    return read;
}

char *record_to_variable(const buffer *record, const char *name)
{
    if (record->count > MAX_VARIABLE_BYTES)
        return NULL;
    char *assignment = allocate(strlen(name) + 2 * record->count + 2, 1);
    pmi_encode(buffer_front(record), record->count, stpcpy(stpcpy(assignment, name), "="));
    return assignment;
}

reader record_from_variable(const char *name)
{
    const char *digits = getenv(name);
    size_t bytes = digits ? strlen(digits) / 2 : 0;
    char *record = allocate(bytes + 1, 1);
    reader from = {record, record + bytes, !digits || !pmi_decode(digits, bytes, record)};
    unsetenv(name);
    return from;
}

void write_word(buffer *to, const char *word)
{
    buffer_add(to, word ? word : "", word ? strlen(word) + 1 : 1);
}

void write_number(buffer *to, int number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    write_word(to, digits);
}

void write_list(buffer *to, char *const *words)
{
    int count = 0;
    while (words && words[count])
        count++;
    write_number(to, count);
    for (int i = 0; i < count; i++)
        write_word(to, words[i]);
}
