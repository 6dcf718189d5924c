/* What the fuzz targets share. Each defines `accepts`, which gives one input to a parser and checks
   what must hold of the outcome. Without libFuzzer, `main` tries the files that it is given. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/error.h>

/* A zero follows the input, which may be changed. */
static bool accepts(char *input, size_t bytes);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: expected %s; the last message is \"%s\"\n", __FILE__,  \
                            __LINE__, #condition, weft_message()),                                 \
                    abort()))

/* Binary formats are written as numbers, so that a case can be read: 5, -0x10, or 3^40 for three
   times 2 to the 40th. Skips what is no number, and gives 0 at the end. */
static inline int64_t next_number(char **text)
{
    *text += strcspn(*text, "-0123456789");
    char *start = *text;
    uint64_t number = strtoull(start, text, 0);
    if (*text == start && *start)
        ++*text;
    else if (**text == '^')
        number <<= strtoull(*text + 1, text, 10) % 64;
    return (int64_t)number;
}

static inline bool has_number(const char *text)
{
    return strpbrk(text, "0123456789") != NULL;
}

/* A refusal must come with its reason. */
static inline bool succeeded(int result)
{
    REQUIRE(result == WEFT_SUCCESS || weft_message()[0]);
    return result == WEFT_SUCCESS;
}

static bool try_input(const void *data, size_t bytes)
{
    char *input = memcpy(calloc(bytes + 1, 1), data, bytes);
    weft_set_message("%s", "");
    bool accepted = accepts(input, bytes);
    free(input);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    try_input(data, bytes);
    return 0;
}

__attribute__((weak)) int main(int argc, char **argv)
{
    static char data[1 << 16];
    for (int each = 1; each < argc; each++) {
        FILE *file = fopen(argv[each], "r");
        REQUIRE(file);
        size_t bytes = fread(data, 1, sizeof data, file);
        fclose(file);
        printf("%s %s\n", try_input(data, bytes) ? "accepted" : "refused", argv[each]);
    }
    return 0;
}

#endif
