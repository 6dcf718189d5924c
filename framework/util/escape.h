/* Writes text that a user chose, so that it stays text. A byte that is not UTF-8 becomes the
   replacement character. */
#ifndef WEFT_UTIL_ESCAPE_H
#define WEFT_UTIL_ESCAPE_H

#include <stdio.h>

/* With its quotes. */
void weft_write_json_string(FILE *file, const char *text);

/* Fit for an element, or for an attribute in quotes. */
void weft_write_html_text(FILE *file, const char *text);

#endif
