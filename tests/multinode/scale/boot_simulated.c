/* A launcher whose job is described by parameters. Every rank's card is a copy of ours. */
#include "simulation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/boot.h>

enum { MAX_BLOCKS = 8 };

static int64_t our_rank, job_size;
static const char *placement;
static enum { BLOCKS, TABLE, STORE } form;
static void *card;
static size_t card_bytes;

static int open_simulated(weft_boot_place *place)
{
    static char name[32];
    snprintf(name, sizeof name, "simulated-%d", (int)getpid());
    place->job_name = name;
    place->rank = (int)our_rank;
    place->size = (int)job_size;
    place->gets_wait = true;
    return WEFT_SUCCESS;
}

static int read_blocks(weft_boot_block *blocks)
{
    int count = 0, length;
    for (const char *text = placement;
         count < MAX_BLOCKS &&
         sscanf(text, "(%d,%d,%d)%n", &blocks[count].first_node, &blocks[count].nodes,
                &blocks[count].ranks_per_node, &length) == 3;
         text += length)
        count++;
    return count;
}

static int node_of(int rank)
{
    weft_boot_block blocks[MAX_BLOCKS];
    for (int count = read_blocks(blocks), i = 0;; i = (i + 1) % count) {
        if (rank < blocks[i].nodes * blocks[i].ranks_per_node)
            return blocks[i].first_node + rank / blocks[i].ranks_per_node;
        rank -= blocks[i].nodes * blocks[i].ranks_per_node;
    }
}

static int map_blocks(weft_boot_block **blocks, int *count)
{
    if (form != BLOCKS)
        return WEFT_DECLINED;
    launcher_queries++;
    *blocks = malloc(MAX_BLOCKS * sizeof **blocks);
    *count = read_blocks(*blocks);
    return WEFT_SUCCESS;
}

static int map_nodes(int32_t *node_of_rank)
{
    if (form != TABLE)
        return WEFT_DECLINED;
    launcher_queries++;
    for (int rank = 0; rank < job_size; rank++)
        node_of_rank[rank] = node_of(rank);
    return WEFT_SUCCESS;
}

static int put(const char *key, const void *value, size_t bytes)
{
    launcher_queries++;
    if (strcmp(key, "card") == 0)
        card = memcpy(simulator_memory(card_bytes = bytes), value, bytes);
    return WEFT_SUCCESS;
}

static int get(int rank, const char *key, void **value, size_t *bytes)
{
    launcher_queries++;
    if (strcmp(key, "card") == 0)
        *value = memcpy(malloc(*bytes = card_bytes), card, card_bytes);
    else
        *bytes = (size_t)asprintf((char **)value, "host %d", node_of(rank));
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"rank", WEFT_PARAM_INT, "0", &our_rank, .help = "The rank of the real process"},
    {"size", WEFT_PARAM_INT, "2", &job_size, .help = "The size of the job"},
    {"placement", WEFT_PARAM_STRING, "", &placement,
     .help = "Blocks, each as (FIRST_NODE,NODES,RANKS_PER_NODE)"},
    {"form", WEFT_PARAM_CHOICE, "blocks", &form, "How the launcher tells the placement",
     .choices = "blocks,table,store"},
    {0}};

WEFT_COMPONENT(boot, simulated, .summary = "A simulated launcher", .params = params,
               .ops = &(const weft_boot_ops){.open = open_simulated,
                                             .map_blocks = map_blocks,
                                             .map_nodes = map_nodes,
                                             .put = put,
                                             .get = get});
