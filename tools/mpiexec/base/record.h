/* A record is a list of words, each ending in a zero. Programs travel to and from mpiexec so. */
#ifndef WEFT_MPIEXEC_RECORD_H
#define WEFT_MPIEXEC_RECORD_H

#include "../command/options.h"

#include <stdint.h>

/* A reader gives empty words and zeros once it has met a fault. Its results point into the record.
 */
typedef struct reader {
    char *next, *end;
    bool is_malformed;
} reader;

char *read_word(reader *from);
char *read_optional(reader *from); /* NULL for an empty word */
int read_number(reader *from);
uint64_t read_wide(reader *from);
strings read_list(reader *from);

/* Ranks, folder, search, host and the list of arguments. */
program *read_program(reader *from);

/* Records travel to another mpiexec in environment variables, in hexadecimal. The first gives
   NAME=DIGITS, or NULL for a record over MAX_VARIABLE_BYTES. The second removes the variable. */
enum { MAX_VARIABLE_BYTES = 60 << 10 }; /* Linux allows a variable 128 KiB */
char *record_to_variable(const buffer *record, const char *name);
reader record_from_variable(const char *name);

void write_word(buffer *to, const char *word); /* NULL is an empty word */
void write_number(buffer *to, int number);
void write_list(buffer *to, char *const *words); /* which ends in NULL, or is NULL */

#endif
