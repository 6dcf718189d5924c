/* Keeps the figures, shows progress, and prints the table and CSV. */
#include "results.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static STAILQ_HEAD(, series) all = STAILQ_HEAD_INITIALIZER(all);
static series *current;
static const char *column;
static bool progress_is_wanted, line_is_open;

void start_column(const char *label, bool shows_progress)
{
    column = label;
    progress_is_wanted = shows_progress;
    current = NULL;
}

void end_progress(void)
{
    if (line_is_open)
        fputs("\r\033[K", stderr);
    line_is_open = false;
}

/* A terminal has one line that changes, and a log has a line for each series. */
static void show_progress(int bytes)
{
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r\033[K%s: %s %s ", column, current->of->name, name_size(bytes).text);
        line_is_open = true;
    } else if (current->count == 1) {
        fprintf(stderr, "%s: %s\n", column, current->of->name);
    }
}

void add_figure(const benchmark *of, int bytes, double value)
{
    if (!current || current->of != of) {
        current = resize(NULL, sizeof *current);
        *current = (series){.of = of};
        STAILQ_INSERT_TAIL(&all, current, link);
        extend_text(&current->label, "%s", column);
    }
    current->points = resize(current->points, (size_t)(current->count + 1) * sizeof(point));
    current->points[current->count++] = (point){bytes, value};
    if (progress_is_wanted)
        show_progress(bytes);
}

const series *next_series(const benchmark *of, const series *after)
{
    const series *each = after ? STAILQ_NEXT(after, link) : STAILQ_FIRST(&all);
    while (each && each->of != of)
        each = STAILQ_NEXT(each, link);
    return each;
}

bool has_figures(void)
{
    return !STAILQ_EMPTY(&all);
}

const char *unit_name(const benchmark *of)
{
    static const char *const names[] = {"us", "MB/s", "million/s", "%", "MiB"};
    return names[of->unit];
}

double in_unit(const benchmark *of, point figure)
{
    if (of->unit >= PERCENT)
        return figure.value;
    double microseconds = figure.value * 1e6;
    if (of->unit == MICROSECONDS)
        return microseconds;
    return (of->unit == MEGABYTES_A_SECOND ? figure.bytes : 1) / microseconds;
}

/* The first point of more than so many bytes, or NULL. */
static const point *point_above(const series *line, int bytes)
{
    for (const point *each = line->points; each < line->points + line->count; each++)
        if (each->bytes > bytes)
            return each;
    return NULL;
}

static int size_above(const benchmark *of, int bytes)
{
    int min = INT_MAX;
    for (const series *each = NULL; (each = next_series(of, each));) {
        const point *found = point_above(each, bytes);
        min = found && found->bytes < min ? found->bytes : min;
    }
    return min;
}

static int width_of(const series *line)
{
    enum { MIN_WIDTH = 10 };
    return strlen(line->label) > MIN_WIDTH ? (int)strlen(line->label) : MIN_WIDTH;
}

static void print_row(FILE *to, const benchmark *of, int bytes)
{
    fprintf(to, "%10s", name_size(bytes).text);
    for (const series *each = NULL; (each = next_series(of, each));) {
        const point *found = point_above(each, bytes - 1);
        double value = found && found->bytes == bytes ? in_unit(of, *found) : -1;
        if (value >= 0)
            fprintf(to, "  %*.*f", width_of(each), (value < 1000) + (value < 100) + (value < 10),
                    value);
        else
            fprintf(to, "  %*s", width_of(each), "-");
    }
    fputc('\n', to);
}

void print_table(FILE *to)
{
    const char *gap = "";
    for (const benchmark *of = benchmarks; of->name; of++) {
        if (!next_series(of, NULL))
            continue;
        fprintf(to, "%s%s: %s (%s)\n%10s", gap, of->name, of->summary, unit_name(of), "bytes");
        gap = "\n";
        for (const series *each = NULL; (each = next_series(of, each));)
            fprintf(to, "  %*s", width_of(each), each->label);
        fputc('\n', to);
        for (int bytes = -1; (bytes = size_above(of, bytes)) < INT_MAX;)
            print_row(to, of, bytes);
    }
}

static void print_field(FILE *to, const char *text)
{
    const char *quote = strpbrk(text, "\",\r\n") ? "\"" : "";
    fputs(quote, to);
    for (; *text; text++)
        fprintf(to, "%s%c", *text == '"' ? "\"" : "", *text);
    fputs(quote, to);
}

void print_csv(FILE *to)
{
    fputs("benchmark,column,bytes,value,unit\n", to);
    for (const series *line = STAILQ_FIRST(&all); line; line = STAILQ_NEXT(line, link))
        for (const point *each = line->points; each < line->points + line->count; each++) {
            fprintf(to, "%s,", line->of->name);
            print_field(to, line->label);
            fprintf(to, ",%d,%.6g,%s\n", each->bytes, in_unit(line->of, *each),
                    unit_name(line->of));
        }
}
