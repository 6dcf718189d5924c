/* The command line. */
#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: weft-bench [OPTION]... [BENCHMARK|FAMILY]...\n"
    "       mpiexec -n RANKS weft-bench [OPTION]... [BENCHMARK|FAMILY]...\n"
    "Measures MPI on this machine. By itself, it starts a job for each available component\n"
    "and shows them side by side. Under a launcher, it measures that one job.\n"
    "\n"
    "  --sizes MIN:MAX         bytes, with k, m or g (default 1:4m)\n"
    "  --steps N               sizes for each doubling (default: every other power of two)\n"
    "  --time MS               milliseconds of timing for each figure (default 20)\n"
    "  --csv FILE              also write the figures as CSV\n"
    "  --svg FILE              also plot them\n"
    "  -n, --ranks N           ranks in each job (default 2)\n"
    "  --launcher COMMAND      start each job with this, in place of mpiexec -n N\n"
    "  --components LIST       only these, as in btl/sm,osc/p2p; `default` sets nothing\n"
    "  --column LABEL=COMMAND  add the job of a command that ends in a weft-bench\n"
    "  --raw                   measure this job, and print one line a figure\n"
    "  --quiet                 show no progress\n"
    "  --help                  print this text\n";

static int print_help(void)
{
    fputs(usage, stdout);
    for (const benchmark *each = benchmarks; each->name; each++) {
        if (each == benchmarks || each->family != each[-1].family)
            printf("\nThe family `%s`:\n", family_names[each->family]);
        printf("  %-22s  %s\n", each->name, each->summary);
    }
    return EXIT_SUCCESS;
}

/* Each of these gives NULL, or what the option takes. */
static const char *take_number(const char *text, int min, int max, int *number)
{
    static char wanted[64];
    char *end;
    long value = strtol(text, &end, 10);
    *number = (int)value;
    snprintf(wanted, sizeof wanted, "a whole number from %d to %d", min, max);
    return end != text && !*end && value >= min && value <= max ? NULL : wanted;
}

static int read_size(const char **text)
{
    static const char suffixes[] = "kmg";
    char *end;
    long value = strtol(*text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
    int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    *text = suffix ? end + 1 : end;
    return value >= 1 && value <= GIB >> shift ? (int)(value << shift) : 0;
}

static const char *take_sizes(const char *text, options *parsed)
{
    parsed->min = parsed->max = read_size(&text);
    if (*text == ':') {
        text++;
        parsed->max = read_size(&text);
    }
    bool valid = !*text && parsed->min && parsed->min <= parsed->max;
    return valid ? NULL : "one size or MIN:MAX, from 1 to 1g, as in 8:64k";
}

static const char *take_command(const char *text, options *parsed)
{
    const char *sign = strchr(text, '=');
    if (!sign || sign == text || !sign[1] || parsed->command_count == MAX_COMMANDS)
        return "LABEL=COMMAND, up to 16 times";
    parsed->commands[parsed->command_count++] = text;
    return NULL;
}

static const char *take(int option, const char *value, options *parsed)
{
    switch (option) {
    case 's':
        return take_sizes(value, parsed);
    case 'p':
        return take_number(value, 1, 16, &parsed->steps);
    case 't':
        return take_number(value, 1, 60000, &parsed->milliseconds);
    case 'n':
        return take_number(value, 2, MIB, &parsed->ranks);
    case 'a':
        return take_command(value, parsed);
    case 'q':
        parsed->quiet = true;
        return NULL;
    case 'r':
        parsed->raw = true;
        return NULL;
    default:
        *(option == 'c'   ? &parsed->csv
          : option == 'g' ? &parsed->svg
          : option == 'l' ? &parsed->launcher
                          : &parsed->components) = value;
        return *value ? NULL : "a text";
    }
}

static const struct option known[] = {{"sizes", required_argument, NULL, 's'},
                                      {"steps", required_argument, NULL, 'p'},
                                      {"time", required_argument, NULL, 't'},
                                      {"csv", required_argument, NULL, 'c'},
                                      {"svg", required_argument, NULL, 'g'},
                                      {"ranks", required_argument, NULL, 'n'},
                                      {"launcher", required_argument, NULL, 'l'},
                                      {"components", required_argument, NULL, 'o'},
                                      {"column", required_argument, NULL, 'a'},
                                      {"raw", no_argument, NULL, 'r'},
                                      {"quiet", no_argument, NULL, 'q'},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static const char *name_of(int option)
{
    const struct option *each = known;
    while (each->val != option)
        each++;
    return each->name;
}

static int choose(char **names, bool prints, options *parsed)
{
    parsed->chosen = *names ? 0 : ~(benchmark_set)0;
    for (; *names; names++) {
        benchmark_set named = benchmarks_named(*names);
        if (!named && prints)
            complain("\"%s\" is no benchmark or family; --help lists them", *names);
        if (!named)
            return EXIT_USAGE;
        parsed->chosen |= named;
    }
    return GO_ON;
}

int parse_options(int argc, char **argv, bool prints, options *parsed)
{
    *parsed = (options){.min = 1, .max = 4 * MIB, .milliseconds = 20};
    opterr = prints;
    for (int option; (option = getopt_long(argc, argv, "hn:", known, NULL)) != -1;) {
        if (option == 'h')
            return prints ? print_help() : EXIT_SUCCESS;
        if (option == '?')
            return EXIT_USAGE;
        const char *wanted = take(option, optarg, parsed);
        if (wanted && prints)
            complain("--%s takes %s, and not \"%s\"", name_of(option), wanted, optarg);
        if (wanted)
            return EXIT_USAGE;
    }
    return choose(argv + optind, prints, parsed);
}

char *job_arguments(const options *given, benchmark_set chosen)
{
    char *line = NULL;
    extend_text(&line, "--raw --sizes %d:%d --time %d", given->min, given->max,
                given->milliseconds);
    if (given->steps)
        extend_text(&line, " --steps %d", given->steps);
    for (const benchmark *each = benchmarks; each->name; each++)
        if (chosen & only(each))
            extend_text(&line, " %s", each->name);
    return line;
}
