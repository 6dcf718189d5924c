/* Charges a failure to the rule that is being tried. */
#include "rules.h"

#include <signal.h>
#include <stdarg.h>

int rank, size;
const char *framework, *component;
char circumstances[96];

static char accusation[512]; /* the start of a failure's message */
static unsigned patience;

/* One write, since other ranks fail at the same moment. A signal handler may call it. */
static void accuse(const char *detail)
{
    char line[sizeof accusation + 1024];
    char *end = stpcpy(stpcpy(stpcpy(line, accusation), detail), "\n");
    if (write(STDERR_FILENO, line, (size_t)(end - line)) < 0)
        _exit(1);
}

static void on_alarm(int number)
{
    (void)number;
    accuse("a wait has not ended in time");
    _exit(1);
}

/* The signal comes again on return, and leaves a core file where those are wanted. */
static void on_crash(int number)
{
    accuse("the process has crashed");
    signal(number, SIG_DFL);
    raise(number);
}

void note_progress(void)
{
    alarm(patience);
}

void hold_to(const char *text)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const char *seconds = getenv("TEST_RULE_SECONDS");
    patience = seconds ? (unsigned)strtoul(seconds, NULL, 10) : 20;
    snprintf(accusation, sizeof accusation, "%s/%.64s breaks the rule \"%s\": on rank %d of %d, %s",
             framework, component, text, rank, size, circumstances);
    signal(SIGALRM, on_alarm);
    for (size_t place = 0; place < sizeof crashes / sizeof *crashes; place++)
        signal(crashes[place], on_crash);
    note_progress();
}

void require(bool holds, const char *format, ...)
{
    if (holds)
        return;
    char detail[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    accuse(detail);
    _exit(1);
}

void require_equal(long long found, long long wanted, const char *what)
{
    require(found == wanted, "%s is %lld, and should be %lld", what, found, wanted);
}

void check_rules(const rule *rules, size_t count, void (*meet)(void))
{
    for (const rule *each = rules; each < rules + count; each++) {
        hold_to(each->text);
        each->check();
        meet();
        if (rank == 0)
            printf("ok %s\n", each->text);
    }
}

static unsigned char pattern_at(uint64_t seed, int64_t place)
{
    return (unsigned char)(((uint64_t)place + seed * 977) * 0x9e3779b97f4a7c15U >> 56);
}

void write_pattern(unsigned char *memory, int64_t bytes, int stride, uint64_t seed)
{
    for (int64_t place = 0; place < bytes; place++)
        memory[place * stride] = pattern_at(seed, place);
}

void require_pattern(const unsigned char *memory, int64_t bytes, int stride, uint64_t seed)
{
    int64_t place = 0;
    while (place < bytes && memory[place * stride] == pattern_at(seed, place))
        place++;
    require(place == bytes, "byte %lld of %lld is wrong", (long long)place, (long long)bytes);
    note_progress();
}

unsigned char *new_zeroes(int64_t bytes)
{
    unsigned char *memory = calloc(1, (size_t)bytes + 1);
    if (!memory) {
        accuse("the suite has run out of memory");
        _exit(1);
    }
    return memory;
}
