/* The figures as SVG: a panel for each benchmark, with logarithmic axes except for percentages. */
#include "results.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 520, HEIGHT = 300, LEFT = 58, RIGHT = 400, TOP = 34, BOTTOM = 256, ACROSS = 2 };
enum { PERCENT_STEP = 20 };

/* The ends of the axes: powers of two across, and steps of the grid upwards. */
typedef struct frame {
    int min_size, max_size, min_value, max_value;
} frame;

static double size_power(point figure)
{
    return log2(figure.bytes ? figure.bytes : 1);
}

/* A figure's height, in steps of the grid. */
static double level_of(const benchmark *of, point figure)
{
    return of->unit == PERCENT ? in_unit(of, figure) / PERCENT_STEP : log10(in_unit(of, figure));
}

static frame frame_of(const benchmark *of)
{
    double min_size = INT_MAX, max_size = 0, min = INT_MAX, max = INT_MIN;
    for (const series *line = NULL; (line = next_series(of, line));)
        for (const point *each = line->points; each < line->points + line->count; each++) {
            min_size = fmin(min_size, size_power(*each));
            max_size = fmax(max_size, size_power(*each));
            min = fmin(min, level_of(of, *each));
            max = fmax(max, level_of(of, *each));
        }
    if (of->unit == PERCENT)
        return (frame){(int)floor(min_size), (int)ceil(max_size), 0,
                       (int)fmax(ceil(max), 100.0 / PERCENT_STEP)};
    return (frame){(int)floor(min_size), (int)ceil(max_size), (int)floor(min), (int)floor(max) + 1};
}

static double across(const frame *in, double power)
{
    int span = in->max_size - in->min_size;
    return LEFT + (RIGHT - LEFT) * (span ? (power - in->min_size) / span : 0.5);
}

static double down(const frame *in, double power)
{
    return BOTTOM - (BOTTOM - TOP) * (power - in->min_value) / (in->max_value - in->min_value);
}

static void draw_axes(FILE *to, const benchmark *of, const frame *in)
{
    for (int power = in->min_value; power <= in->max_value; power++) {
        double y = down(in, power);
        fprintf(to,
                "<path d='M%d %.1fH%d' stroke='#ddd'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4,
                of->unit == PERCENT ? power * PERCENT_STEP : pow(10, power));
    }
    int stride = in->max_size - in->min_size > 10 ? 2 + 2 * (in->max_size > 22) : 1;
    for (int power = in->min_size; of->max && power <= in->max_size; power += stride) {
        double x = across(in, power);
        fprintf(to,
                "<path d='M%.1f %dV%d' stroke='#ddd'/>"
                "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                x, TOP, BOTTOM, x, BOTTOM + 15, name_size(1 << power).text);
    }
    if (of->max)
        fprintf(to, "<text x='%d' y='%d' text-anchor='middle'>bytes</text>\n", (LEFT + RIGHT) / 2,
                BOTTOM + 31);
    fprintf(to, "<text x='%d' y='%d' font-size='13' font-weight='bold'>%s: %s (%s)</text>\n", LEFT,
            TOP - 12, of->name, of->summary, unit_name(of));
}

/* XML allows neither control characters nor bytes that are not UTF-8. */
static void print_text(FILE *to, const char *text)
{
    while (*text) {
        wchar_t character;
        int bytes = mbtowc(&character, text, MB_CUR_MAX);
        bool fits =
            bytes > 0 && character >= ' ' && character <= 0x10FFFF && (character | 1) != 0xFFFF;
        if (fits && character < 0x7F && !strchr("<>&", (int)character))
            fputc((int)character, to);
        else
            fprintf(to, "&#%d;", fits ? (int)character : 0xFFFD);
        text += bytes > 0 ? bytes : 1;
    }
}

static void draw_series(FILE *to, const frame *in, const series *line, int number)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#000000", "#999999"};
    enum { COLOURS = sizeof colours / sizeof *colours };
    const char *colour = colours[number % COLOURS];
    int y = TOP + 6 + 14 * number;
    fprintf(to, "<g stroke='%s' fill='%s'>\n<path fill='none' stroke-width='1.5'%s d='M%d %dh14",
            colour, colour, number < COLOURS ? "" : " stroke-dasharray='4 2'", RIGHT + 8, y);
    for (const point *each = line->points; each < line->points + line->count; each++)
        fprintf(to, " %c%.1f %.1f", each == line->points ? 'M' : 'L', across(in, size_power(*each)),
                down(in, level_of(line->of, *each)));
    fputs("'/>\n", to);
    for (const point *each = line->points; each < line->points + line->count; each++)
        fprintf(to, "<circle cx='%.1f' cy='%.1f' r='%d'/>", across(in, size_power(*each)),
                down(in, level_of(line->of, *each)), line->count > 1 ? 1 : 4);
    fprintf(to, "\n</g>\n<text x='%d' y='%d'>", RIGHT + 26, y + 4);
    print_text(to, line->label);
    fputs("</text>\n", to);
}

void print_plot(FILE *to)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    int panels = 0;
    for (const benchmark *of = benchmarks; of->name; of++)
        panels += next_series(of, NULL) != NULL;
    int width = WIDTH * (panels < ACROSS ? 1 : ACROSS);
    int height = HEIGHT * ((panels + ACROSS - 1) / ACROSS);
    fprintf(to,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='11'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height, width, height);
    int panel = 0;
    for (const benchmark *of = benchmarks; of->name; of++) {
        if (!next_series(of, NULL))
            continue;
        fprintf(to, "<g transform='translate(%d %d)'>\n", panel % ACROSS * WIDTH,
                panel / ACROSS * HEIGHT);
        frame in = frame_of(of);
        draw_axes(to, of, &in);
        int number = 0;
        for (const series *line = NULL; (line = next_series(of, line));)
            draw_series(to, &in, line, number++);
        fputs("</g>\n", to);
        panel++;
    }
    fputs("</svg>\n", to);
}
