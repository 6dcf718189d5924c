/* The text formats of PMI-1, as pure functions. The client (boot/pmi1) and the server (mpiexec)
   share them. */
#ifndef WEFT_PMI1_WIRE_H
#define WEFT_PMI1_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/boot.h>

enum { PMI_MAX_WORDS = 32, PMI_LINE_BYTES = 4096 };

typedef struct pmi_line {
    size_t count;
    struct {
        const char *key, *value;
    } words[PMI_MAX_WORDS];
} pmi_line;

/* Splits a line into its KEY=VALUE words, in place: text[length], where its newline was, is
   overwritten too. Words without an equals sign, which are the rest of some launcher's message, are
   skipped. Fails on a zero byte, or too many words. */
bool pmi_parse_line(char *text, size_t length, pmi_line *line);

/* The first value of a key, or NULL. */
const char *pmi_value(const pmi_line *line, const char *key);
bool pmi_value_is(const pmi_line *line, const char *key, const char *value);

/* Reads a whole decimal number. Fails, and leaves `number` alone, on anything else and on NULL. */
bool pmi_parse_int(const char *text, int *number);

/* A space ends a value, so bytes travel as two hexadecimal digits each. Encoding adds a zero. */
void pmi_encode(const void *bytes, size_t count, char *digits);
bool pmi_decode(const char *digits, size_t count, void *bytes);

/* Decodes a whole text, and adds its zero. Fails on NULL, and unless it fits in `capacity` bytes.
 */
bool pmi_decode_text(const char *digits, char *text, size_t capacity);

/* Reads a PMI_process_mapping that is a plain list of at most `capacity` nonempty blocks, and
   returns their number. Returns 0 for any other text. */
int pmi_parse_blocks(const char *text, weft_boot_block *blocks, int capacity);

/* Reads any PMI_process_mapping, repeating it until each of `size` ranks has its node. */
bool pmi_parse_mapping(const char *text, int size, int32_t *node_of_rank);

#endif
