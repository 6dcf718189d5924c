/* Brings the ranks' profiles together at rank 0, which writes them out. */
#include "diagnosis/profile/profile.h"

#include "pml/transfer.h"
#include "proc/comm.h"
#include "proc/runtime.h"
#include "util/text.h"
#include "util/words.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <locale.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/util.h>

enum { PROFILE_TAG = 2 }; /* the checker has the lower ones */

static char *path; /* absolute, since the program may change its folder; or NULL */
static void (*write_file)(FILE *file, const weft_job_profile *job);

static int cannot_write(void)
{
    return weft_error(WEFT_ERR_OTHER, "cannot write the profile to \"%s\": %m", path);
}

static int check_writable(void)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists ? S_ISDIR(file.st_mode) : errno != ENOENT) {
        errno = exists ? EISDIR : errno;
        return cannot_write();
    }
    return access(exists ? path : dirname(strdupa(path)), W_OK) == 0 ? WEFT_SUCCESS
                                                                     : cannot_write();
}

/* A spawned job has its parent's setting, and must not have its file. */
static int name_file(const char *setting, const char *ending)
{
    char *folder = *setting == '/' ? strdup("") : getcwd(NULL, 0);
    if (!folder)
        return weft_error(WEFT_ERR_OTHER, "cannot find the folder of \"%s\": %m", setting);
    const char *job = weft_runtime_parent() ? weft_label("-%016" PRIx64, weft_our_job->id) : "";
    int length = asprintf(&path, "%s%s%.*s%s%s", folder, *folder ? "/" : "",
                          (int)(ending - setting), setting, job, ending);
    free(folder);
    return length < 0 ? weft_out_of_memory() : check_writable();
}

int weft_profile_prepare(const char *setting)
{
    const char *ending = strrchr(setting, '.');
    if (weft_word_find("table,true,yes,on,1", setting) >= 0)
        return WEFT_SUCCESS;
    if (ending && strcasecmp(ending, ".html") == 0)
        write_file = weft_profile_write_html;
    else if (ending && strcasecmp(ending, ".json") == 0)
        write_file = weft_profile_write_json;
    else
        return weft_error(WEFT_ERR_OTHER,
                          "profile is \"%s\", and must be table, or a file whose name ends in "
                          ".html or .json",
                          setting);
    return weft_our_job->rank == 0 ? name_file(setting, ending) : WEFT_SUCCESS;
}

/* MPI_COMM_WORLD under another name, since a program of sessions has none. */
static weft_comm *whole_job(void)
{
    static weft_comm comm = {.object = {.kind = WEFT_KIND_COMM, .references = 1},
                             .context = WEFT_CONTEXT_WORLD};
    static weft_metadata metadata = {.name = "the job, for its profile"};
    if (!comm.group) {
        weft_group *group;
        comm.object.metadata = &metadata;
        weft_diagnosis_require(weft_group_new_strided(0, 1, weft_our_job->size, &group));
        weft_diagnosis_require(weft_comm_set_members(&comm, group, group));
    }
    return &comm;
}

static void move(void *data, size_t bytes, int peer)
{
    weft_transfer transfer =
        weft_transfer_of(data, (int64_t)bytes, WEFT_TYPE(BYTE), peer, PROFILE_TAG, whole_job());
    transfer.lane = WEFT_LANE_DIAGNOSIS;
    weft_diagnosis_require(peer == 0 ? weft_pml_send(&transfer)
                                     : weft_pml_receive(&transfer, NULL));
}

/* Takes over `ours`, and gives an array large enough for all ranks. */
static void *widen(void *ours, size_t our_count, size_t count, size_t item_bytes)
{
    void *all = memcpy(weft_diagnosis_allocate(count, item_bytes), ours, our_count * item_bytes);
    free(ours);
    return all;
}

static void gather(weft_job_profile *job)
{
    size_t rows = (size_t)job->ranks->row_count, flows = (size_t)job->ranks->flow_count;
    for (int rank = 0; rank < job->size; rank++) {
        if (rank > 0)
            move(&job->ranks[rank], sizeof *job->ranks, rank);
        job->row_count += (size_t)job->ranks[rank].row_count;
        job->flow_count += (size_t)job->ranks[rank].flow_count;
    }
    job->rows = widen(job->rows, rows, job->row_count, sizeof *job->rows);
    job->flows = widen(job->flows, flows, job->flow_count, sizeof *job->flows);
    for (int rank = 1; rank < job->size; rank++) {
        const weft_rank_profile *theirs = &job->ranks[rank];
        move(job->rows + rows, (size_t)theirs->row_count * sizeof *job->rows, rank);
        move(job->flows + flows, (size_t)theirs->flow_count * sizeof *job->flows, rank);
        rows += (size_t)theirs->row_count;
        flows += (size_t)theirs->flow_count;
    }
}

static int compare_times(const void *left, const void *right)
{
    const weft_row *first = left, *second = right;
    if (first->kind != second->kind || first->nanoseconds == second->nanoseconds)
        return weft_compare_row_names(left, right);
    return first->nanoseconds > second->nanoseconds ? -1 : 1;
}

static void merge_rows(weft_job_profile *job)
{
    qsort(job->rows, job->row_count, sizeof *job->rows, weft_compare_row_names);
    size_t merged = 0;
    for (size_t index = 0; index < job->row_count; merged++) {
        weft_row total = job->rows[index];
        total.min = total.max = total.nanoseconds;
        total.ranks = 1;
        while (++index < job->row_count && weft_compare_row_names(&total, &job->rows[index]) == 0) {
            const weft_row *row = &job->rows[index];
            total.calls += row->calls;
            total.bytes += row->bytes;
            total.nanoseconds += row->nanoseconds;
            total.min = weft_min(row->nanoseconds, total.min);
            total.max = weft_max(row->nanoseconds, total.max);
            total.ranks++;
        }
        total.min = total.ranks < job->size ? 0 : total.min;
        job->rows[merged] = total;
    }
    job->row_count = merged;
    qsort(job->rows, merged, sizeof *job->rows, compare_times);
}

/* Finds the first in the alphabet that any rank has used, of those after `previous`. */
static bool next_transport(const weft_job_profile *job, const char *previous, char *next)
{
    *next = '\0';
    for (const weft_rank_profile *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        const char *list = rank->transports;
        for (char word[WEFT_WORD_BYTES]; weft_word_next(&list, word);)
            if (strcmp(word, previous) > 0 && (!*next || strcmp(word, next) < 0))
                memcpy(next, word, sizeof word);
    }
    return *next != '\0';
}

static void merge_transports(weft_job_profile *job)
{
    char previous[WEFT_WORD_BYTES] = "", next[WEFT_WORD_BYTES];
    for (; next_transport(job, previous, next); memcpy(previous, next, sizeof next)) {
        size_t used = strlen(job->transports);
        snprintf(job->transports + used, sizeof job->transports - used, "%s%s", used ? " " : "",
                 next);
    }
}

static void sum_up(weft_job_profile *job)
{
    double all = 0, outside = 0;
    for (int number = 0; number < job->size; number++) {
        const weft_rank_profile *rank = &job->ranks[number];
        double seconds = weft_seconds(rank->nanoseconds), own = weft_seconds_outside(rank);
        job->seconds = seconds > job->seconds ? seconds : job->seconds;
        all += seconds;
        outside += own;
        job->idlest = own < weft_seconds_outside(&job->ranks[job->idlest]) ? number : job->idlest;
        job->busiest =
            own > weft_seconds_outside(&job->ranks[job->busiest]) ? number : job->busiest;
        for (int size = 0; size < WEFT_SIZE_CLASSES; size++)
            job->sizes[size] += rank->sizes[size];
    }
    job->share_in_mpi = all > 0 ? 1 - outside / all : 0;
    job->mean = outside / job->size;
    job->imbalance =
        outside > 0 ? weft_seconds_outside(&job->ranks[job->busiest]) / job->mean - 1 : 0;
}

static int save(const weft_job_profile *job)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return cannot_write();
    write_file(file, job);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? cannot_write() : WEFT_SUCCESS;
}

/* In the program's locale, a number might have a decimal comma. */
static void write_out(const weft_job_profile *job)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), given = uselocale(plain);
    fflush(stdout);
    weft_profile_write_table(stderr, job);
    if (path && save(job) != WEFT_SUCCESS)
        weft_runtime_abort(1, weft_message());
    uselocale(given);
    freelocale(plain);
}

void weft_profile_finish(void)
{
    weft_rank_profile ours;
    weft_job_profile job = {.size = weft_our_job->size};
    weft_profile_take(&ours, &job.rows, &job.flows);
    if (weft_our_job->rank > 0) {
        move(&ours, sizeof ours, 0);
        move(job.rows, (size_t)ours.row_count * sizeof *job.rows, 0);
        move(job.flows, (size_t)ours.flow_count * sizeof *job.flows, 0);
        weft_pml_drain();
    } else {
        job.ranks = weft_diagnosis_allocate((size_t)job.size, sizeof *job.ranks);
        job.ranks[0] = ours;
        gather(&job);
        merge_rows(&job);
        merge_transports(&job);
        sum_up(&job);
        write_out(&job);
    }
    free(job.ranks);
    free(job.rows);
    free(job.flows);
}
