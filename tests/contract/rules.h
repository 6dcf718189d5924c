/* What the contract suites share. Whatever goes wrong is charged to the rule that is being tried: a
   wrong result, a crash, or TEST_RULE_SECONDS (20) without progress. */
#ifndef CONTRACT_RULES_H
#define CONTRACT_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct rule {
    const char *text;
    void (*check)(void);
} rule;

extern int rank, size;
extern const char *framework, *component;
extern char circumstances[96]; /* empty, or words that end in ", " */

void hold_to(const char *text);

/* Starts the rule's clock again, so that a busy machine breaks no rule. */
void note_progress(void);

void require(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));
void require_equal(long long found, long long wanted, const char *what);

/* `meet` returns once the peers have ended the rule too. */
void check_rules(const rule *rules, size_t count, void (*meet)(void));

/* Bytes that show which message and which place they belong to, at every `stride`th byte. */
void write_pattern(unsigned char *memory, int64_t bytes, int stride, uint64_t seed);
void require_pattern(const unsigned char *memory, int64_t bytes, int stride, uint64_t seed);

unsigned char *new_zeroes(int64_t bytes) __attribute__((returns_nonnull));

#endif
