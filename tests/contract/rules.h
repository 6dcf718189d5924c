/* What the suites of btl and pml share. A broken transport mostly shows as a wait that never ends,
   so each rule runs against a clock: TEST_RULE_SECONDS, or 20. */
#ifndef CONTRACT_RULES_H
#define CONTRACT_RULES_H

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct rule {
    const char *text;
    void (*check)(void);
} rule;

static int rank, size;
static const char *framework, *component;
static char accusation[512]; /* the start of a failure's message */

static void on_alarm(int number)
{
    (void)number;
    static const char detail[] = "a wait has not ended in time\n";
    size_t length = strlen(accusation);
    memcpy(accusation + length, detail, sizeof detail);
    _exit(write(STDERR_FILENO, accusation, length + sizeof detail - 1) > 0 ? 1 : 2);
}

static void hold_to(const char *text)
{
    const char *seconds = getenv("TEST_RULE_SECONDS");
    snprintf(accusation, sizeof accusation, "%s/%.64s breaks the rule \"%s\": on rank %d of %d, ",
             framework, component, text, rank, size);
    signal(SIGALRM, on_alarm);
    alarm(seconds ? (unsigned)strtoul(seconds, NULL, 10) : 20);
}

__attribute__((format(printf, 2, 3))) static void require(bool holds, const char *format, ...)
{
    if (holds)
        return;
    char detail[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s%s\n", accusation, detail);
    _exit(1);
}

static void require_equal(long long found, long long wanted, const char *what)
{
    require(found == wanted, "%s is %lld, and should be %lld", what, found, wanted);
}

/* `meet` returns once the peers have ended the rule too. */
static void check_rules(const rule *rules, size_t count, void (*meet)(void))
{
    for (const rule *each = rules; each < rules + count; each++) {
        hold_to(each->text);
        each->check();
        meet();
        if (rank == 0)
            printf("ok %s\n", each->text);
    }
}

/* Bytes that show which message and which place they belong to. */
static inline unsigned char pattern_at(uint64_t seed, int64_t place)
{
    return (unsigned char)(((uint64_t)place + seed * 977) * 0x9e3779b97f4a7c15U >> 56);
}

/* Each takes every `stride`th byte. */
static void write_pattern(unsigned char *memory, int64_t bytes, int stride, uint64_t seed)
{
    for (int64_t place = 0; place < bytes; place++)
        memory[place * stride] = pattern_at(seed, place);
}

static void require_pattern(const unsigned char *memory, int64_t bytes, int stride, uint64_t seed)
{
    int64_t place = 0;
    while (place < bytes && memory[place * stride] == pattern_at(seed, place))
        place++;
    require(place == bytes, "byte %lld of %lld is wrong", (long long)place, (long long)bytes);
}

static unsigned char *new_zeroes(int64_t bytes)
{
    unsigned char *memory = calloc(1, (size_t)bytes + 1);
    require(memory, "the suite has run out of memory");
    return memory;
}

#endif
