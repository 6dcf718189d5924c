/* A job's profile as one page, which has no script and loads nothing. */
#include "diagnosis/profile/profile.h"

#include "util/escape.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <weft/util.h>

enum { MAX_CELLS = 128, MAP_SIDE = 384, MARGIN = 40, SHADES = 6, MAX_TICKS = 8 };
enum { CHART_WIDTH = 840, CHART_HEIGHT = 140, MAX_SITES = 30 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:900px;"
    "margin:2em auto;padding:0 1em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6em;margin-bottom:.2em}h2{font-size:1.15em;margin:1.8em 0 .2em}\n"
    "p{color:#556070;margin:.2em 0 .8em}p b{color:#1c2430}\n"
    "section{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
    "th,td{text-align:right;padding:.2em .6em;border-bottom:1px solid #e4e8ee;white-space:nowrap;"
    "font-variant-numeric:tabular-nums}\n"
    "tr>:first-child{text-align:left;padding-left:0;white-space:normal;min-width:11em}\n"
    "td.bar{width:22%}td div{height:.8em;background:#2a6fb5}\n"
    ".maps{display:flex;flex-wrap:wrap;gap:1em 2em}figure{margin:0;max-width:430px;flex:1 1 "
    "300px}\n"
    "figcaption{font-weight:600}svg{width:100%;display:block}\n"
    "text{font-size:12px;fill:#556070;text-anchor:middle}text.end{text-anchor:end}\n"
    "rect{shape-rendering:crispEdges}.none{fill:#f3f5f8}.mpi{fill:#e08a2e}.own{fill:#2a6fb5}\n"
    ".s0{fill:#cfe1f3}.s1{fill:#9ec4e6}.s2{fill:#63a0d4}.s3{fill:#2f7abd}.s4{fill:#14538f}"
    ".s5{fill:#082f57}\n"
    "</style>\n";

static void write_summary(FILE *file, const weft_job_profile *job)
{
    fputs("<title>MPI profile of ", file);
    weft_write_html_text(file, job->ranks->program);
    fputs("</title>\n<h1>MPI profile of ", file);
    weft_write_html_text(file, job->ranks->program);
    fprintf(file,
            "</h1>\n<p><b>%d rank%s</b> ran for <b>%s</b>, and spent <b>%.0f%%</b> of it in MPI. "
            "Transports: ",
            job->size, job->size > 1 ? "s" : "", weft_time_label(job->seconds),
            100 * job->share_in_mpi);
    weft_write_html_text(file, job->transports);
    fputs("</p>\n", file);
}

static void write_rows(FILE *file, const weft_job_profile *job, weft_row_kind kind)
{
    int64_t longest = 0;
    int sites = 0;
    fputs("<section><table>\n<tr><th>Name<th>Time<th><th>Calls<th>Bytes<th>Rank min<th>Rank max\n",
          file);
    for (const weft_row *row = job->rows; row < job->rows + job->row_count; row++) {
        if (row->kind != kind || (kind == WEFT_ROW_SITE && ++sites > MAX_SITES))
            continue;
        longest = longest ? longest : row->nanoseconds + 1;
        fputs("<tr><td>", file);
        weft_write_html_text(file, row->name);
        fprintf(file, "<td>%s<td class=bar><div style=width:%.1f%%></div><td>%" PRId64 "<td>%s",
                weft_time_label(weft_seconds(row->nanoseconds)),
                100 * (double)row->nanoseconds / (double)longest, row->calls,
                weft_bytes_label(row->bytes));
        fprintf(file, "<td>%s<td>%s\n", weft_time_label(weft_seconds(row->min)),
                weft_time_label(weft_seconds(row->max)));
    }
    fputs("</table></section>\n", file);
}

/* Leaves the element open, for its title. */
static void open_box(FILE *file, const char *class, double x, double y, double width, double height)
{
    fprintf(file, "<rect class=%s x=%.2f y=%.2f width=%.2f height=%.2f><title>", class, x, y, width,
            height);
}

static void close_box(FILE *file)
{
    fputs("</title></rect>\n", file);
}

static void write_text(FILE *file, bool ends_there, double x, double y, const char *text)
{
    fprintf(file, "<text%s x=%.1f y=%.1f>%s</text>\n", ends_there ? " class=end" : "", x, y, text);
}

static int tick_step(int count, int max)
{
    int step = 1;
    while (count > step * max)
        step *= 2;
    return step;
}

static void write_ranks(FILE *file, const weft_job_profile *job)
{
    enum { LEFT = 68, TOP = 8 };
    fprintf(file,
            "<h2>Ranks</h2>\n<p>Time outside MPI is blue, and time in MPI orange. The imbalance is "
            "<b>%.0f%%</b>: rank %d spent %s outside MPI, and the average is %s.</p>\n"
            "<svg viewBox='0 0 %d %d'>\n",
            100 * job->imbalance, job->busiest,
            weft_time_label(weft_seconds_outside(&job->ranks[job->busiest])),
            weft_time_label(job->mean), LEFT + CHART_WIDTH, TOP + CHART_HEIGHT + 20);
    write_text(file, true, LEFT - 6, TOP + 6, weft_time_label(job->seconds));
    write_text(file, true, LEFT - 6, TOP + CHART_HEIGHT, "0");
    double pitch = (double)CHART_WIDTH / job->size, width = pitch > 4 ? 0.85 * pitch : pitch;
    double scale = job->seconds > 0 ? CHART_HEIGHT / job->seconds : 0;
    for (int number = 0; number < job->size; number++) {
        const weft_rank_profile *rank = &job->ranks[number];
        double x = LEFT + number * pitch, y = TOP + CHART_HEIGHT;
        for (int in_mpi = 0; in_mpi < 2; in_mpi++) {
            double seconds = in_mpi ? weft_seconds(rank->in_mpi) : weft_seconds_outside(rank);
            y -= seconds * scale;
            open_box(file, in_mpi ? "mpi" : "own", x, y, width, seconds * scale);
            fprintf(file, "rank %d on ", number);
            weft_write_html_text(file, rank->host);
            fprintf(file, ": %s %s MPI", weft_time_label(seconds), in_mpi ? "in" : "outside");
            close_box(file);
        }
        if (number % tick_step(job->size, 2 * MAX_TICKS) == 0)
            write_text(file, false, x + width / 2, TOP + CHART_HEIGHT + 15,
                       weft_label("%d", number));
    }
    fputs("</svg>\n", file);
}

/* In a large job, one cell stands for several ranks each way. */
typedef struct map {
    int ranks, ranks_each, side;
    int64_t *cells, max;
} map;

static map draw_up(const weft_job_profile *job, int kind)
{
    map drawn = {.ranks = job->size, .ranks_each = (job->size + MAX_CELLS - 1) / MAX_CELLS};
    drawn.side = (job->size + drawn.ranks_each - 1) / drawn.ranks_each;
    drawn.cells = weft_diagnosis_allocate((size_t)drawn.side * (size_t)drawn.side, sizeof(int64_t));
    for (const weft_flow *flow = job->flows; flow < job->flows + job->flow_count; flow++) {
        int64_t *cell =
            &drawn.cells[flow->from / drawn.ranks_each * drawn.side + flow->to / drawn.ranks_each];
        *cell += flow->kind == kind ? flow->bytes : 0;
        drawn.max = weft_max(*cell, drawn.max);
    }
    return drawn;
}

static const char *ranks_of(const map *drawn, int index)
{
    int first = index * drawn->ranks_each, end = first + drawn->ranks_each;
    end = (int)weft_min(end, drawn->ranks);
    return end - first > 1 ? weft_label("ranks %d-%d", first, end - 1)
                           : weft_label("rank %d", first);
}

/* A shade's upper limit in bytes, which is a quarter of the next shade's. */
static int64_t ceiling_of(const map *drawn, int shade)
{
    return drawn->max >> 2 * (SHADES - 1 - shade);
}

static void write_legend(FILE *file, const map *drawn)
{
    double width = (double)MAP_SIDE / SHADES, x = MARGIN, y = MARGIN + MAP_SIDE + 12;
    for (int shade = 0; shade < SHADES; shade++) {
        if (ceiling_of(drawn, shade) == 0)
            continue;
        const char *max = weft_bytes_label(ceiling_of(drawn, shade));
        open_box(file, weft_label("s%d", shade), x, y, width, 10);
        fprintf(file, "up to %s", max);
        close_box(file);
        write_text(file, false, x + width / 2, y + 25, max);
        x += width;
    }
    write_text(file, true, MARGIN - 5, y + 10, "up to");
}

static void write_map(FILE *file, const map *drawn, const char *caption)
{
    double pitch = (double)MAP_SIDE / drawn->side, width = pitch > 12 ? pitch - 1 : pitch;
    fprintf(file, "<figure><figcaption>%s</figcaption><svg viewBox='0 0 %d %d'>\n", caption,
            MARGIN + MAP_SIDE, MARGIN + MAP_SIDE + 44);
    open_box(file, "none", MARGIN, MARGIN, MAP_SIDE, MAP_SIDE);
    fputs("nothing", file);
    close_box(file);
    write_text(file, false, MARGIN + MAP_SIDE / 2.0, 16, "to rank");
    write_text(file, true, MARGIN - 8, MARGIN - 8, "from");
    for (int index = 0; index < drawn->side; index += tick_step(drawn->side, MAX_TICKS)) {
        double middle = MARGIN + (index + 0.5) * pitch;
        const char *rank = weft_label("%d", index * drawn->ranks_each);
        write_text(file, false, middle, MARGIN - 6, rank);
        write_text(file, true, MARGIN - 6, middle + 4, rank);
    }
    for (int cell = 0; cell < drawn->side * drawn->side; cell++) {
        int from = cell / drawn->side, to = cell % drawn->side, shade = 0;
        if (drawn->cells[cell] == 0)
            continue;
        while (drawn->cells[cell] > ceiling_of(drawn, shade))
            shade++;
        open_box(file, weft_label("s%d", shade), MARGIN + to * pitch, MARGIN + from * pitch, width,
                 width);
        fprintf(file, "%s to %s: %s", ranks_of(drawn, from), ranks_of(drawn, to),
                weft_bytes_label(drawn->cells[cell]));
        close_box(file);
    }
    write_legend(file, drawn);
    fputs("</svg></figure>\n", file);
}

static void write_traffic(FILE *file, const weft_job_profile *job)
{
    static const char *const captions[WEFT_FLOW_KINDS] = {
        "Messages", "Collectives: whose data reaches whom", "Windows: from origin to target"};
    fprintf(file, "<h2>Traffic</h2>\n<p>%s</p>\n<div class=maps>\n",
            job->flow_count ? "Point at a cell to see its bytes." : "No data was moved.");
    for (int kind = 0; kind < WEFT_FLOW_KINDS; kind++) {
        map drawn = draw_up(job, kind);
        if (drawn.max > 0)
            write_map(file, &drawn, captions[kind]);
        free(drawn.cells);
    }
    fputs("</div>\n", file);
}

static void write_sizes(FILE *file, const weft_job_profile *job)
{
    int64_t max = 0;
    for (int size = 0; size < WEFT_SIZE_CLASSES; size++)
        max = weft_max(job->sizes[size], max);
    fprintf(file, "<h2>Message sizes</h2>\n%s\n",
            max ? "<table>\n<tr><th>Size<th>Messages<th style=width:55%>"
                : "<p>No point-to-point message was sent.</p>");
    for (int size = 0; size < WEFT_SIZE_CLASSES; size++) {
        if (job->sizes[size] == 0)
            continue;
        fprintf(file, "<tr><td>%s", weft_bytes_label(weft_class_floor(size)));
        if (size > 1 && size + 1 < WEFT_SIZE_CLASSES)
            fprintf(file, " to under %s", weft_bytes_label(weft_class_floor(size + 1)));
        fprintf(file, "<td>%" PRId64 "<td><div style=width:%.1f%%></div>\n", job->sizes[size],
                100 * (double)job->sizes[size] / (double)max);
    }
    fputs(max ? "</table>\n" : "", file);
}

void weft_profile_write_html(FILE *file, const weft_job_profile *job)
{
    fputs(head, file);
    write_summary(file, job);
    fputs("<h2>Functions</h2>\n<p>Sums over all ranks, and the least and the most time of one "
          "rank.</p>\n",
          file);
    write_rows(file, job, WEFT_ROW_FUNCTION);
    fprintf(file, "<h2>Call sites</h2>\n<p>The costliest, up to %d.</p>\n", MAX_SITES);
    write_rows(file, job, WEFT_ROW_SITE);
    write_ranks(file, job);
    write_traffic(file, job);
    write_sizes(file, job);
    fputs("<h2>Communicators and windows</h2>\n<p>Waits and tests belong to none of them.</p>\n",
          file);
    write_rows(file, job, WEFT_ROW_OBJECT);
    fputs("</html>\n", file);
}
