/* A job's profile as a short table, and as JSON. */
#include "diagnosis/profile/profile.h"

#include "util/escape.h"
#include "util/text.h"
#include "util/words.h"

#include <inttypes.h>
#include <weft/util.h>

enum { MAX_TABLE_FUNCTIONS = 12, MAX_TABLE_SITES = 5 };

const char *weft_bytes_label(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return weft_label("%" PRId64 " B", bytes);
    int unit = 0;
    double amount = (double)bytes / 1024;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    return weft_label("%.*f %s", amount != (int)amount, amount, units[unit]);
}

const char *weft_time_label(double seconds)
{
    return seconds >= 1      ? weft_label("%.2f s", seconds)
           : seconds >= 1e-3 ? weft_label("%.1f ms", seconds * 1e3)
                             : weft_label("%.1f us", seconds * 1e6);
}

static void write_table_row(FILE *file, const weft_row *row, int width)
{
    fprintf(file, "  %-*s %10s %10" PRId64 " %11s", width, row->name,
            weft_time_label(weft_seconds(row->nanoseconds)), row->calls,
            weft_bytes_label(row->bytes));
    if (row->ranks > 0)
        fprintf(file, " %10s %10s", weft_time_label(weft_seconds(row->min)),
                weft_time_label(weft_seconds(row->max)));
    fputc('\n', file);
}

static void write_costliest(FILE *file, const weft_job_profile *job, weft_row_kind kind,
                            const char *title, size_t limit)
{
    const weft_row *rows = job->rows, *end = job->rows + job->row_count;
    while (rows < end && rows->kind != kind)
        rows++;
    weft_row others = {0};
    size_t count = 0;
    int width = (int)strlen("(999 others)");
    for (; rows + count < end && rows[count].kind == kind; count++) {
        const weft_row *row = &rows[count];
        if (count < limit) {
            width = (int)weft_max((int)strlen(row->name), width);
        } else {
            others.calls += row->calls;
            others.bytes += row->bytes;
            others.nanoseconds += row->nanoseconds;
        }
    }
    fprintf(file, "  %-*s %10s %10s %11s %10s %10s\n", width, title, "time", "calls", "bytes",
            "rank min", "rank max");
    for (size_t index = 0; index < count && index < limit; index++)
        write_table_row(file, &rows[index], width);
    if (count > limit) {
        sprintf(others.name, "(%zu others)", count - limit);
        write_table_row(file, &others, width);
    }
}

static void write_progress_thread(FILE *file, const weft_job_profile *job)
{
    int64_t takeovers = 0, nanoseconds = 0;
    for (const weft_rank_profile *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        takeovers += rank->takeovers;
        nanoseconds += rank->in_background;
    }
    if (takeovers > 0)
        fprintf(file,
                "  progress thread: worked for %s while the program computed, on %lld occasion%s\n",
                weft_time_label(weft_seconds(nanoseconds)), (long long)takeovers,
                takeovers > 1 ? "s" : "");
}

void weft_profile_write_table(FILE *file, const weft_job_profile *job)
{
    fprintf(file, "weft: profile of %d rank%s: %s, %.0f%% of it in MPI\n", job->size,
            job->size > 1 ? "s" : "", weft_time_label(job->seconds), 100 * job->share_in_mpi);
    write_costliest(file, job, WEFT_ROW_FUNCTION, "function", MAX_TABLE_FUNCTIONS);
    write_costliest(file, job, WEFT_ROW_SITE, "call site", MAX_TABLE_SITES);
    fprintf(file, "  imbalance: %.0f%%; time outside MPI is %s on rank %d, %s on average, ",
            100 * job->imbalance, weft_time_label(weft_seconds_outside(&job->ranks[job->busiest])),
            job->busiest, weft_time_label(job->mean));
    fprintf(file, "%s on rank %d\n  transports: %s\n",
            weft_time_label(weft_seconds_outside(&job->ranks[job->idlest])), job->idlest,
            job->transports);
    write_progress_thread(file, job);
}

static void start_item(FILE *file, bool *is_first)
{
    fputs(*is_first ? "\n    " : ",\n    ", file);
    *is_first = false;
}

static void write_json_words(FILE *file, const char *list)
{
    fputc('[', file);
    const char *separator = "";
    for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word); separator = ", ") {
        fputs(separator, file);
        weft_write_json_string(file, word);
    }
    fputc(']', file);
}

static void write_json_ranks(FILE *file, const weft_job_profile *job)
{
    bool is_first = true;
    for (int number = 0; number < job->size; number++) {
        const weft_rank_profile *rank = &job->ranks[number];
        start_item(file, &is_first);
        fprintf(file, "{\"rank\": %d, \"program\": ", number);
        weft_write_json_string(file, rank->program);
        fputs(", \"host\": ", file);
        weft_write_json_string(file, rank->host);
        fprintf(file, ", \"seconds\": %.9f, \"mpi_seconds\": %.9f", weft_seconds(rank->nanoseconds),
                weft_seconds(rank->in_mpi));
        fprintf(file, ", \"progress_thread_seconds\": %.9f}", weft_seconds(rank->in_background));
    }
}

static void write_json_rows(FILE *file, const weft_job_profile *job, weft_row_kind kind)
{
    bool is_first = true;
    for (const weft_row *row = job->rows; row < job->rows + job->row_count; row++) {
        if (row->kind != kind)
            continue;
        start_item(file, &is_first);
        fputs("{\"name\": ", file);
        weft_write_json_string(file, row->name);
        fprintf(file,
                ", \"calls\": %" PRId64 ", \"bytes\": %" PRId64
                ", \"seconds\": %.9f, \"rank_min\": %.9f, \"rank_max\": %.9f}",
                row->calls, row->bytes, weft_seconds(row->nanoseconds), weft_seconds(row->min),
                weft_seconds(row->max));
    }
}

static void write_json_traffic(FILE *file, const weft_job_profile *job)
{
    static const char *const kinds[WEFT_FLOW_KINDS] = {"messages", "collectives", "windows"};
    bool is_first = true;
    for (const weft_flow *flow = job->flows; flow < job->flows + job->flow_count; flow++) {
        start_item(file, &is_first);
        fprintf(file, "{\"kind\": \"%s\", \"from\": %d, \"to\": %d, \"bytes\": %" PRId64 "}",
                kinds[flow->kind], flow->from, flow->to, flow->bytes);
    }
}

static void write_json_sizes(FILE *file, const weft_job_profile *job)
{
    bool is_first = true;
    for (int size = 0; size < WEFT_SIZE_CLASSES; size++) {
        if (job->sizes[size] == 0)
            continue;
        int64_t min = weft_class_floor(size);
        start_item(file, &is_first);
        fprintf(file,
                "{\"min_bytes\": %" PRId64 ", \"max_bytes\": %" PRId64 ", \"messages\": %" PRId64
                "}",
                min, size ? min + (min - 1) : 0, job->sizes[size]);
    }
}

void weft_profile_write_json(FILE *file, const weft_job_profile *job)
{
    fprintf(file, "{\n  \"seconds\": %.9f,\n  \"mpi_share\": %.6f,\n  \"imbalance\": %.6f,\n",
            job->seconds, job->share_in_mpi, job->imbalance);
    fputs("  \"transports\": ", file);
    write_json_words(file, job->transports);
    fputs(",\n  \"ranks\": [", file);
    write_json_ranks(file, job);
    fputs("],\n  \"functions\": [", file);
    write_json_rows(file, job, WEFT_ROW_FUNCTION);
    fputs("],\n  \"objects\": [", file);
    write_json_rows(file, job, WEFT_ROW_OBJECT);
    fputs("],\n  \"traffic\": [", file);
    write_json_traffic(file, job);
    fputs("],\n  \"message_sizes\": [", file);
    write_json_sizes(file, job);
    fputs("],\n  \"call_sites\": [", file);
    write_json_rows(file, job, WEFT_ROW_SITE);
    fputs("]\n}\n", file);
}
