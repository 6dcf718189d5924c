/* A parameter's value, from the text that a user wrote. */
#include "mca/value.h"

#include "util/text.h"
#include "util/words.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* The position in `list` of the one word that `text` holds, or -1. */
static int find_only_word(const char *list, const char *text)
{
    char word[WEFT_WORD_BYTES], extra[WEFT_WORD_BYTES];
    if (!weft_word_next(&text, word) || weft_word_next(&text, extra))
        return -1;
    return weft_word_find(list, word);
}

static bool parse_number(const char *text, bool with_unit, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoimax(text, &end, strcasestr(text, "0x") ? 16 : 10);
    if (end == text || errno == ERANGE)
        return false;
    while (isspace((unsigned char)*end))
        end++;
    if (*end == '\0')
        return true;
    int unit = with_unit ? find_only_word("k,kb,kib,m,mb,mib,g,gb,gib", end) : -1;
    return unit >= 0 && !__builtin_mul_overflow(*number, INT64_C(1024) << (unit / 3 * 10), number);
}

/* Each of these stores the value and returns NULL, or says what it expected. */

static const char *store_number(const weft_param *row, const char *text)
{
    bool is_size = row->type == WEFT_PARAM_SIZE;
    int64_t number;
    if (!parse_number(text, is_size, &number))
        return is_size ? "a size such as 4096, 64k, 8m or 1g" : "a whole number";
    if (row->most != 0 && (number < row->least || number > row->most))
        return weft_label("from %" PRId64 " to %" PRId64, row->least, row->most);
    if (number < row->least)
        return weft_label("at least %" PRId64, row->least);
    *(int64_t *)row->value = number;
    return NULL;
}

static const char *store_bool(const weft_param *row, const char *text)
{
    int position = find_only_word("0,1,false,true,no,yes,off,on,disabled,enabled", text);
    if (position < 0)
        return "true or false";
    *(bool *)row->value = position % 2;
    return NULL;
}

static const char *store_choice(const weft_param *row, const char *text)
{
    int position = find_only_word(row->choices, text);
    if (position < 0)
        return weft_label("one of %s", row->choices);
    *(int *)row->value = position;
    return NULL;
}

static const char *store(const weft_param *row, const char *text)
{
    switch (row->type) {
    case WEFT_PARAM_BOOL:
        return store_bool(row, text);
    case WEFT_PARAM_INT:
    case WEFT_PARAM_SIZE:
        return store_number(row, text);
    case WEFT_PARAM_CHOICE:
        return store_choice(row, text);
    case WEFT_PARAM_STRING:
        *(const char **)row->value = text;
        return NULL;
    }
    return "of a type that this version of Weft knows";
}

int weft_value_parse(const weft_param *row, const char *text, const char *origin)
{
    const char *expected = store(row, text);
    if (expected)
        return weft_error(WEFT_ERR_OTHER, "%s is \"%.200s\", but must be %s", origin, text,
                          expected);
    return WEFT_SUCCESS;
}

const char *weft_value_text(const weft_param *row)
{
    if (row->type == WEFT_PARAM_STRING)
        return *(const char **)row->value;
    if (row->type == WEFT_PARAM_BOOL)
        return *(bool *)row->value ? "true" : "false";
    if (row->type == WEFT_PARAM_CHOICE)
        return weft_word_at(row->choices, *(int *)row->value);
    int64_t number = *(int64_t *)row->value;
    static const char *const units[] = {"", "k", "m", "g"};
    int power = 0;
    for (; row->type == WEFT_PARAM_SIZE && power < 3 && number && number % 1024 == 0; power++)
        number /= 1024;
    return weft_label("%" PRId64 "%s", number, units[power]);
}
