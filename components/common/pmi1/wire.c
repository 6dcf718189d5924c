/* Reads and writes the text formats of PMI-1. */
#include "wire.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

bool pmi_parse_line(char *text, size_t length, pmi_line *line)
{
    static const char blanks[] = " \t\r";
    line->count = 0;
    if (memchr(text, '\0', length))
        return false;
    text[length] = '\0';
    char *rest;
    for (char *word = strtok_r(text, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest)) {
        char *equals = strchr(word, '=');
        if (!equals)
            continue;
        if (line->count == PMI_MAX_WORDS)
            return false;
        *equals = '\0';
        line->words[line->count].key = word;
        line->words[line->count++].value = equals + 1;
    }
    return true;
}

const char *pmi_value(const pmi_line *line, const char *key)
{
    for (size_t i = 0; i < line->count; i++)
        if (strcmp(line->words[i].key, key) == 0)
            return line->words[i].value;
    return NULL;
}

bool pmi_value_is(const pmi_line *line, const char *key, const char *value)
{
    const char *found = pmi_value(line, key);
    return found && strcmp(found, value) == 0;
}

bool pmi_parse_int(const char *text, int *number)
{
    if (!text)
        return false;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || value < INT_MIN || value > INT_MAX)
        return false;
    *number = (int)value;
    return true;
}

void pmi_encode(const void *bytes, size_t count, char *digits)
{
    static const char alphabet[] = "0123456789abcdef";
    for (const unsigned char *byte = bytes; count > 0; count--, byte++) {
        *digits++ = alphabet[*byte >> 4];
        *digits++ = alphabet[*byte & 15];
    }
    *digits = '\0';
}

static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool pmi_decode(const char *digits, size_t count, void *bytes)
{
    for (unsigned char *byte = bytes; count > 0; count--, digits += 2) {
        int high = digit_value(digits[0]);
        int low = high < 0 ? -1 : digit_value(digits[1]);
        if (low < 0)
            return false;
        *byte++ = (unsigned char)(high << 4 | low);
    }
    return *digits == '\0';
}

bool pmi_decode_text(const char *digits, char *text, size_t capacity)
{
    size_t length = digits ? strlen(digits) / 2 : capacity;
    if (length >= capacity)
        return false;
    text[length] = '\0';
    return pmi_decode(digits, length, text);
}

/* The mapping's grammar, with Hydra's last two kinds of item:
       mapping = "(vector," list ")"
       list    = item { "," item }
       item    = "(" FIRST_NODE "," NODES "," RANKS_EACH ")" | NODE | "[" list "]x" TIMES */
typedef struct mapping {
    const char *text;
    int32_t *nodes;
    int filled, size;
} mapping;

enum { MAX_NESTING = 8 };

static bool take(mapping *map, const char *expected)
{
    size_t length = strlen(expected);
    if (strncmp(map->text, expected, length) != 0)
        return false;
    map->text += length;
    return true;
}

static bool take_number(mapping *map, int *number)
{
    if (*map->text < '0' || *map->text > '9')
        return false;
    char *end;
    long long value = strtoll(map->text, &end, 10);
    map->text = end;
    *number = (int)value;
    return value <= INT_MAX;
}

/* Repeats the ranks from `start` on, until they appear `times` times or the job is full. */
static void repeat(mapping *map, int start, int times)
{
    int64_t end = start + (int64_t)(map->filled - start) * times;
    while (map->filled < end && map->filled < map->size)
        map->nodes[map->filled++] = map->nodes[start++];
}

static bool read_block(mapping *map, weft_boot_block *block)
{
    *block = (weft_boot_block){.nodes = 1, .ranks_per_node = 1};
    bool is_triple = take(map, "(");
    if (!take_number(map, &block->first_node))
        return false;
    if (is_triple && !(take(map, ",") && take_number(map, &block->nodes) && take(map, ",") &&
                       take_number(map, &block->ranks_per_node) && take(map, ")")))
        return false;
    return block->nodes <= INT_MAX - block->first_node;
}

static bool take_block(mapping *map)
{
    weft_boot_block block;
    if (!read_block(map, &block))
        return false;
    int64_t ranks = (int64_t)block.nodes * block.ranks_per_node;
    for (int64_t i = 0; i < ranks && map->filled < map->size; i++)
        map->nodes[map->filled++] = block.first_node + (int32_t)(i / block.ranks_per_node);
    return true;
}

static bool take_list(mapping *map)
{
    int starts[MAX_NESTING];
    int depth = 0;
    do {
        while (depth < MAX_NESTING && take(map, "["))
            starts[depth++] = map->filled;
        if (!take_block(map))
            return false;
        while (depth > 0 && take(map, "]x")) {
            int times;
            if (!take_number(map, &times) || times == 0)
                return false;
            repeat(map, starts[--depth], times);
        }
    } while (take(map, ","));
    return depth == 0;
}

int pmi_parse_blocks(const char *text, weft_boot_block *blocks, int capacity)
{
    mapping map = {.text = text};
    int count = 0;
    for (; take(&map, count ? "," : "(vector,"); count++)
        if (count == capacity || !read_block(&map, &blocks[count]) || blocks[count].nodes == 0 ||
            blocks[count].ranks_per_node == 0)
            return 0;
    return strcmp(map.text, ")") == 0 ? count : 0;
}

bool pmi_parse_mapping(const char *text, int size, int32_t *node_of_rank)
{
    mapping map = {.text = text, .size = size};
    map.nodes = node_of_rank;
    if (!take(&map, "(vector,") || !take_list(&map) || strcmp(map.text, ")") != 0)
        return false;
    repeat(&map, 0, INT_MAX);
    return map.filled == size;
}
