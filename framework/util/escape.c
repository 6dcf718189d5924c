/* Text in JSON and in HTML. The C library's own decoding depends on the program's locale. */
#include "util/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT = 0xFFFD, LAST_CHARACTER = 0x10FFFF, SURROGATES = 0xD800, DELETE = 0x7F };

/* The length of the character at `text`, or 0 if there is no valid one. */
static int length_at(const unsigned char *text)
{
    static const uint32_t min_character[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    int bytes = *text >= 0xF8 ? 0 : *text >= 0xF0 ? 4 : *text >= 0xE0 ? 3 : *text >= 0xC0 ? 2 : 0;
    uint32_t character = *text & (0x7FU >> bytes);
    for (int place = 1; place < bytes; place++) {
        if ((text[place] & 0xC0) != 0x80)
            return 0;
        character = character << 6 | (text[place] & 0x3FU);
    }
    bool is_valid = character >= min_character[bytes] && character <= LAST_CHARACTER &&
                    (character & ~0x7FFU) != SURROGATES;
    return is_valid ? bytes : 0;
}

static void write_escaped(FILE *file, const char *text, const char *special,
                          void (*escape)(FILE *file, unsigned character))
{
    while (*text) {
        unsigned char first = (unsigned char)*text;
        int bytes = length_at((const unsigned char *)text);
        if (bytes == 0 || first < ' ' || first == DELETE || strchr(special, first))
            escape(file, bytes ? first : REPLACEMENT);
        else
            fwrite(text, 1, (size_t)bytes, file);
        text += bytes ? bytes : 1;
    }
}

static void escape_json(FILE *file, unsigned character)
{
    if (character == '"' || character == '\\')
        fprintf(file, "\\%c", character);
    else
        fprintf(file, "\\u%04x", character);
}

static void escape_html(FILE *file, unsigned character)
{
    fprintf(file, "&#%u;", character < ' ' || character == DELETE ? REPLACEMENT : character);
}

void weft_write_json_string(FILE *file, const char *text)
{
    fputc('"', file);
    write_escaped(file, text, "\"\\", escape_json);
    fputc('"', file);
}

void weft_write_html_text(FILE *file, const char *text)
{
    write_escaped(file, text, "<>&\"'", escape_html);
}
