/* Names as people type them: in lists, in any letter case, and misspelt. */
#ifndef WEFT_UTIL_WORDS_H
#define WEFT_UTIL_WORDS_H

#include <stdbool.h>

enum { WEFT_WORD_BYTES = 128 };

/* Copies the next word of a list that commas or blanks separate, cut to fit, and moves *list past
   it. A NULL list is empty. */
bool weft_word_next(const char **list, char word[WEFT_WORD_BYTES]);

/* The word's position in the list, or -1. */
int weft_word_find(const char *list, const char *word);

/* The word at that position, as one of weft_label's texts, or NULL. */
const char *weft_word_at(const char *list, int position);

int weft_word_count(const char *list);

/* What follows "PREFIX_" at the start of `name`, or NULL. */
const char *weft_word_after(const char *name, const char *prefix);

/* Finds the real name that is nearest to a misspelt one.
   Start with {.typed = ...}, and offer every real name. */
typedef struct weft_guess {
    const char *typed;
    const char *nearest; /* NULL before the first offer */
    int distance;        /* letters added, dropped, changed or swapped */
} weft_guess;

void weft_guess_offer(weft_guess *guess, const char *name);

/* Whether the nearest name is so near that a typing error explains the difference. */
bool weft_guess_is_close(const weft_guess *guess);

#endif
