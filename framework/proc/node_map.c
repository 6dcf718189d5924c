/* Which node each rank of our job is on. The map is kept as blocks, so its size does not depend on
   the size of a job that is placed regularly. Nodes are numbered in the order of their lowest
   ranks. */
#include "proc/private.h"
#include "util/array.h"
#include "util/clock.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

typedef struct placed_block {
    int64_t first_rank;
    weft_boot_block block;
} placed_block;

static placed_block *blocks;
static int block_count;
static int64_t period; /* the ranks that the blocks cover, after which they repeat */

static weft_proc *local_procs; /* by local rank, in rising order */

static int append_block(weft_boot_block block)
{
    placed_block *grown = weft_array_grow(blocks, block_count, sizeof *blocks);
    if (!grown)
        return weft_out_of_memory();
    blocks = grown;
    blocks[block_count++] = (placed_block){period, block};
    period += (int64_t)block.nodes * block.ranks_per_node;
    return WEFT_SUCCESS;
}

/* Extends the last block where that says the same. */
static int append_node(int node, int ranks)
{
    weft_boot_block *last = block_count ? &blocks[block_count - 1].block : NULL;
    if (!last || node != last->first_node + last->nodes || ranks != last->ranks_per_node)
        return append_block((weft_boot_block){node, 1, ranks});
    last->nodes++;
    period += ranks;
    return WEFT_SUCCESS;
}

int weft_proc_node(weft_proc proc)
{
    if (proc >= weft_our_job->size)
        return -1;
    int64_t rank = proc % period;
    int low = 0, high = block_count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (blocks[middle].first_rank <= rank)
            low = middle;
        else
            high = middle - 1;
    }
    const placed_block *found = &blocks[low];
    return found->block.first_node + (int)(rank - found->first_rank) / found->block.ranks_per_node;
}

int weft_ranks_per_node(void)
{
    const weft_boot_block *first = &blocks[0].block, *last = &blocks[block_count - 1].block;
    bool ends_in_partial_node = block_count == 2 && last->first_node == first->nodes &&
                                last->nodes == 1 && last->ranks_per_node < first->ranks_per_node;
    return period >= weft_our_job->size && (block_count == 1 || ends_in_partial_node)
               ? first->ranks_per_node
               : 0;
}

static int compare_procs(const void *left, const void *right)
{
    return *(const weft_proc *)left - *(const weft_proc *)right;
}

int weft_proc_local_rank(weft_proc proc)
{
    int count = weft_our_job->local_size;
    if (proc < local_procs[0] || proc > local_procs[count - 1])
        return -1;
    if (local_procs[count - 1] - local_procs[0] == count - 1)
        return proc - local_procs[0];
    const weft_proc *found = bsearch(&proc, local_procs, (size_t)count, sizeof proc, compare_procs);
    return found ? (int)(found - local_procs) : -1;
}

weft_proc weft_proc_of_local_rank(int local_rank)
{
    return local_procs[local_rank];
}

/* Returns 0 if the blocks do not number the nodes in the order of their lowest ranks. */
static int count_nodes(int size)
{
    int64_t count = 0;
    for (const placed_block *each = blocks; each < blocks + block_count; each++) {
        int64_t reached = (size - each->first_rank - 1) / each->block.ranks_per_node + 1;
        if (each->block.first_node > count)
            return 0;
        count = weft_max(count, each->block.first_node + weft_min(each->block.nodes, reached));
    }
    return (int)count;
}

static int add_local_procs(weft_job *job, int64_t first, int64_t count)
{
    for (int64_t rank = first; rank < weft_min(first + count, job->size); rank++) {
        weft_proc *grown = weft_array_grow(local_procs, job->local_size, sizeof *local_procs);
        if (!grown)
            return weft_out_of_memory();
        local_procs = grown;
        local_procs[job->local_size++] = (weft_proc)rank;
    }
    return WEFT_SUCCESS;
}

static int list_local_procs(weft_job *job)
{
    int node = weft_proc_node(job->rank);
    for (int64_t start = 0; start < job->size; start += period)
        for (const placed_block *each = blocks; each < blocks + block_count; each++) {
            int64_t index = node - each->block.first_node, ranks = each->block.ranks_per_node;
            if (index >= 0 && index < each->block.nodes)
                WEFT_TRY(add_local_procs(job, start + each->first_rank + index * ranks, ranks));
        }
    job->local_rank = weft_proc_local_rank(job->rank);
    return WEFT_SUCCESS;
}

static int add_launchers_block(weft_boot_block block, int size)
{
    if (block.first_node < 0 || block.first_node >= size || block.nodes < 1 ||
        block.ranks_per_node < 1)
        return weft_error(WEFT_ERR_OTHER,
                          "the launcher places %d ranks on each of %d nodes from node %d, in a job "
                          "of %d",
                          block.ranks_per_node, block.nodes, block.first_node, size);
    return append_block(block);
}

static int ask_for_blocks(const weft_boot_ops *boot, int size)
{
    weft_boot_block *given;
    int count;
    WEFT_TRY(boot->map_blocks ? boot->map_blocks(&given, &count) : WEFT_DECLINED);
    int result = count > 0 ? WEFT_SUCCESS : WEFT_DECLINED;
    for (int i = 0; i < count && period < size && result == WEFT_SUCCESS; i++)
        result = add_launchers_block(given[i], size);
    free(given);
    return result;
}

/* Machines may share a name, and containers share a boot id, so a node is known by both. */
typedef struct node_identity {
    char text[sizeof weft_our_job->host + 40];
    int32_t first_rank;
} node_identity;

static size_t write_our_identity(node_identity *identity)
{
    size_t length = (size_t)sprintf(identity->text, "%s ", weft_our_job->host);
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        ssize_t got = read(file, identity->text + length, sizeof identity->text - length - 1);
        length += got > 0 ? (size_t)got : 0;
        close(file);
    }
    return length;
}

static int compare_identities(const void *left, const void *right)
{
    return strcmp(((const node_identity *)left)->text, ((const node_identity *)right)->text);
}

static int ask_for_node(int rank, void **known_nodes, int32_t *node)
{
    void *text;
    size_t bytes;
    int result;
    while ((result = weft_store_try_get(rank, "node", &text, &bytes)) == WEFT_AGAIN)
        weft_nap(WEFT_MILLISECOND);
    WEFT_TRY(result);
    node_identity *identity = calloc(1, sizeof *identity);
    node_identity **known = NULL;
    if (identity) {
        memcpy(identity->text, text, (size_t)weft_min((int64_t)bytes, sizeof identity->text - 1));
        identity->first_rank = rank;
        known = tsearch(identity, known_nodes, compare_identities);
    }
    free(text);
    if (!known || *known != identity)
        free(identity);
    if (!known)
        return weft_out_of_memory();
    *node = (*known)->first_rank;
    return WEFT_SUCCESS;
}

/* The last resort, which costs each rank a query for every other. */
static int ask_for_nodes(int32_t *node_of_rank)
{
    node_identity ours;
    void *known_nodes = NULL;
    int result = weft_store_publish("node", ours.text, write_our_identity(&ours));
    for (int rank = 0; rank < weft_our_job->size && result == WEFT_SUCCESS; rank++)
        result = ask_for_node(rank, &known_nodes, &node_of_rank[rank]);
    tdestroy(known_nodes, free);
    return result;
}

/* Gives the node of each rank, with the launcher's numbers. */
static int fill_table(const weft_boot_ops *boot, int32_t *node_of_rank, int size)
{
    if (block_count == 0) {
        int result = boot->map_nodes ? boot->map_nodes(node_of_rank) : WEFT_DECLINED;
        return result == WEFT_DECLINED ? ask_for_nodes(node_of_rank) : result;
    }
    for (int rank = 0; rank < size; rank++)
        node_of_rank[rank] = weft_proc_node(rank);
    period = block_count = 0;
    return WEFT_SUCCESS;
}

/* `numbers` comes zeroed. It maps the launcher's number of a node to ours, plus one. */
static int compress_table(const int32_t *node_of_rank, int32_t *numbers, int size)
{
    for (int rank = 0, end = 0, nodes = 0; rank < size; rank = end) {
        int32_t given = node_of_rank[rank];
        if (given < 0 || given >= size)
            return weft_error(WEFT_ERR_OTHER, "the launcher puts rank %d of %d on node %d", rank,
                              size, given);
        if (numbers[given] == 0)
            numbers[given] = ++nodes;
        while (end < size && node_of_rank[end] == given)
            end++;
        WEFT_TRY(append_node(numbers[given] - 1, end - rank));
    }
    return WEFT_SUCCESS;
}

/* Makes the blocks by way of a table with an entry for every rank. */
static int map_by_rank(const weft_boot_ops *boot, int size)
{
    int32_t *table = calloc(2 * (size_t)size, sizeof *table);
    int result = table ? fill_table(boot, table, size) : weft_out_of_memory();
    if (result == WEFT_SUCCESS)
        result = compress_table(table, table + size, size);
    free(table);
    return result;
}

int weft_node_map_start(weft_job *job)
{
    const weft_boot_ops *boot = weft_launcher();
    period = block_count = 0;
    int result = job->size == 1 ? append_node(0, 1) : ask_for_blocks(boot, job->size);
    if (result == WEFT_DECLINED || (result == WEFT_SUCCESS && count_nodes(job->size) == 0))
        result = map_by_rank(boot, job->size);
    WEFT_TRY(result);
    job->node_count = count_nodes(job->size);
    return list_local_procs(job);
}
