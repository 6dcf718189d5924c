/* The table of processes: our own job with its nodes, and the other jobs that we have met. */
#include "proc/private.h"
#include "util/hash.h"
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

static int32_t *node_of, *local_rank_of; /* by rank */
static weft_proc *local_procs;           /* by local rank */
static other_job *other_jobs;            /* in rising order of `first` */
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
    return WEFT_SUCCESS;
}

/* Numbers the nodes from 0 in the order of their lowest ranks. `scratch` comes zeroed. */
static int renumber_nodes(int32_t *scratch)
{
    for (int rank = 0; rank < job.size; rank++) {
        int32_t given = node_of[rank];
        if (given < 0 || given >= job.size)
            return weft_error(WEFT_ERR_OTHER, "the launcher puts rank %d of %d on node %d", rank,
                              job.size, given);
        if (scratch[given] == 0)
            scratch[given] = ++job.node_count;
        node_of[rank] = scratch[given] - 1;
    }
    return WEFT_SUCCESS;
}

int weft_procs_place(int32_t *node_of_rank)
{
    node_of = node_of_rank;
    local_rank_of = calloc((size_t)job.size, sizeof *local_rank_of);
    local_procs = calloc((size_t)job.size, sizeof *local_procs);
    if (!local_rank_of || !local_procs)
        return weft_out_of_memory();
    WEFT_TRY(renumber_nodes(local_rank_of));
    for (int rank = 0; rank < job.size; rank++) {
        bool is_local = node_of[rank] == node_of[job.rank];
        local_rank_of[rank] = is_local ? job.local_size : -1;
        if (is_local)
            local_procs[job.local_size++] = rank;
    }
    job.local_rank = local_rank_of[job.rank];
    return WEFT_SUCCESS;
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

static int meet_job(weft_proc_id id, weft_proc first)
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
        WEFT_TRY(meet_job(id, known.first));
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

int weft_proc_node(weft_proc proc)
{
    return proc < job.size ? node_of[proc] : -1;
}

int weft_proc_local_rank(weft_proc proc)
{
    return proc < job.size ? local_rank_of[proc] : -1;
}

weft_proc weft_proc_of_local_rank(int local_rank)
{
    return local_procs[local_rank];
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
