/* Names as people type them: in lists, in any letter case, and misspelt. */
#include "util/words.h"

#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <weft/util.h>

bool weft_word_next(const char **list, char word[WEFT_WORD_BYTES])
{
    static const char separators[] = ", \t";
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, separators);
    size_t length = strcspn(start, separators);
    *list = start + length;
    snprintf(word, WEFT_WORD_BYTES, "%.*s", (int)length, start);
    return length > 0;
}

int weft_word_find(const char *list, const char *word)
{
    char listed[WEFT_WORD_BYTES];
    for (int position = 0; weft_word_next(&list, listed); position++)
        if (strcasecmp(listed, word) == 0)
            return position;
    return -1;
}

const char *weft_word_at(const char *list, int position)
{
    for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word); position--)
        if (position == 0)
            return weft_label("%s", word);
    return NULL;
}

int weft_word_count(const char *list)
{
    int count = 0;
    for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word);)
        count++;
    return count;
}

const char *weft_word_after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(name, prefix, length) == 0 && name[length] == '_' ? name + length + 1 : NULL;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The optimal string alignment distance, keeping the last three rows of its table. */
static int edit_distance(const char *a, const char *b)
{
    int rows[3][WEFT_WORD_BYTES + 1] = {{0}};
    int height = (int)strnlen(a, WEFT_WORD_BYTES), width = (int)strnlen(b, WEFT_WORD_BYTES);
    for (int j = 0; j <= width; j++)
        rows[0][j] = j;
    for (int i = 1; i <= height; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= width; j++) {
            int changed = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = (int)weft_min(changed, weft_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = (int)weft_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

void weft_guess_offer(weft_guess *guess, const char *name)
{
    int distance = edit_distance(guess->typed, name);
    if (!guess->nearest || distance < guess->distance) {
        guess->nearest = name;
        guess->distance = distance;
    }
}

bool weft_guess_is_close(const weft_guess *guess)
{
    return guess->nearest && guess->distance <= (strlen(guess->typed) < 8 ? 1 : 2);
}
