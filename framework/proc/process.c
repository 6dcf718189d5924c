/* The numbering of processes: those of our own job, then those of each job that we connect to. */
#include "proc/private.h"
#include "util/hash.h"
#include "util/log.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct other_job {
    uint64_t id;
    weft_proc first;
    int32_t size;
} other_job;

static weft_job job;
const weft_job *const weft_our_job = &job;

static other_job *other_jobs; /* in rising order of `first` */
static size_t other_job_count;

int weft_procs_start(const weft_boot_place *place)
{
    if (place->rank < 0 || place->rank >= place->size)
        return weft_error(WEFT_ERR_OTHER, "the launcher says that this is rank %d in a job of %d",
                          place->rank, place->size);
    job = (weft_job){.id = weft_hash_text(WEFT_HASH_SEED, place->job_name),
                     .rank = place->rank,
                     .size = place->size};
    if (gethostname(job.host, sizeof job.host - 1) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot learn the name of this host: %m");
    weft_log_identify(job.rank, job.host);
    return weft_node_map_start(&job);
}

weft_proc_id weft_proc_identify(weft_proc proc)
{
    if (proc < job.size)
        return (weft_proc_id){.job = job.id, .rank = proc, .job_size = job.size};
    const other_job *other = &other_jobs[other_job_count - 1];
    while (other->first > proc)
        other--;
    return (weft_proc_id){.job = other->id, .rank = proc - other->first, .job_size = other->size};
}

static int add_job(weft_proc_id id, weft_proc first)
{
    if (id.job_size > INT32_MAX - first)
        return weft_error(WEFT_ERR_OTHER, "cannot know more than %d processes", INT32_MAX);
    other_job *grown = reallocarray(other_jobs, other_job_count + 1, sizeof *grown);
    if (!grown)
        return weft_out_of_memory();
    other_jobs = grown;
    other_jobs[other_job_count++] = (other_job){.id = id.job, .first = first, .size = id.job_size};
    return WEFT_SUCCESS;
}

int weft_proc_find(weft_proc_id id, weft_proc *proc)
{
    other_job known = {.id = job.id, .size = job.size};
    for (size_t i = 0; i < other_job_count && known.id != id.job; i++)
        known = other_jobs[i];
    if (id.rank < 0 || id.rank >= id.job_size || (known.id == id.job && known.size != id.job_size))
        return weft_error(WEFT_ERR_OTHER, "job %016" PRIx64 " has no rank %d of %d", id.job,
                          id.rank, id.job_size);
    if (known.id != id.job) {
        known.first += known.size;
        WEFT_TRY(add_job(id, known.first));
    }
    *proc = known.first + id.rank;
    return WEFT_SUCCESS;
}

bool weft_other_job_at(size_t place, uint64_t *id)
{
    if (place < other_job_count)
        *id = other_jobs[place].id;
    return place < other_job_count;
}

const char *weft_proc_label(weft_proc proc)
{
    weft_proc_id id = weft_proc_identify(proc);
    const char *host = weft_proc_local_rank(proc) >= 0 ? job.host : weft_card_host(proc);
    const char *on = host ? " on " : "";
    if (id.job == job.id)
        return weft_label("rank %d%s%s", id.rank, on, host ? host : "");
    return weft_label("rank %d of job %016" PRIx64 "%s%s", id.rank, id.job, on, host ? host : "");
}
