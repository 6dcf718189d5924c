/* The two levels of a communicator that spans nodes. Each rank computes them locally. */
#include "coll/dispatch.h"
#include <stdlib.h>
#include <weft/util.h>

/* Temporary lists of ranks. */
typedef struct node_map {
    int *index_of_node; /* its index among the leaders plus one; 0 until the node is seen */
    int *node_of, *leaders, *local_ranks;
    int leader_count, local_count, our_index;
    bool consecutive;
} node_map;

static bool map_ranks(node_map *found, const weft_team *team,
                      int (*node_of_rank)(const weft_comm *comm, int rank))
{
    int our_node = node_of_rank(team->comm, team->rank);
    for (int rank = 0; rank < team->size; rank++) {
        int node = node_of_rank(team->comm, rank);
        if (node < 0)
            return false;
        if (!found->index_of_node[node]) {
            found->leaders[found->leader_count++] = rank;
            found->index_of_node[node] = found->leader_count;
        }
        found->node_of[rank] = found->index_of_node[node] - 1;
        found->consecutive &= found->index_of_node[node] == found->leader_count;
        if (rank == team->rank)
            found->our_index = found->local_count;
        if (node == our_node)
            found->local_ranks[found->local_count++] = rank;
    }
    return found->leader_count > 1 && found->leader_count < team->size;
}

static weft_team team_of(weft_comm *comm, const int *ranks, int size, int our_index)
{
    weft_team team = {comm, our_index, size, NULL, ranks[0], size > 1 ? ranks[1] - ranks[0] : 1};
    for (int member = 2; member < size; member++)
        if (ranks[member] - ranks[member - 1] != team.stride)
            team.ranks = ranks;
    return team;
}

/* Keeps only the lists that a stride cannot describe, so that a regular layout takes constant
 * memory. */
static weft_levels *compact(weft_levels draft, int size)
{
    const int **lists[] = {&draft.node.ranks, &draft.leaders.ranks, &draft.node_of};
    const int lengths[] = {draft.node.size, draft.leaders.size, size};
    size_t total = 0;
    for (int i = 0; i < 3; i++)
        total += *lists[i] ? (size_t)lengths[i] : 0;
    weft_levels *levels = malloc(sizeof *levels + total * sizeof(int));
    if (!levels)
        return NULL;
    int *memory = (int *)(levels + 1);
    for (int i = 0; i < 3; i++) {
        if (*lists[i]) {
            *lists[i] = memcpy(memory, *lists[i], (size_t)lengths[i] * sizeof(int));
            memory += lengths[i];
        }
    }
    *levels = draft;
    return levels;
}

int weft_levels_new(const weft_team *team, int (*node_of_rank)(const weft_comm *comm, int rank),
                    int node_count, weft_levels **levels)
{
    size_t size = (size_t)team->size;
    int *memory = calloc(3 * size + (size_t)node_count, sizeof *memory);
    if (!memory)
        return weft_out_of_memory();
    node_map found = {.node_of = memory,
                      .leaders = memory + size,
                      .local_ranks = memory + 2 * size,
                      .index_of_node = memory + 3 * size,
                      .consecutive = true};
    *levels = NULL;
    bool two_levels = map_ranks(&found, team, node_of_rank);
    if (two_levels) {
        int as_leader = found.our_index == 0 ? found.node_of[team->rank] : WEFT_UNDEFINED;
        weft_levels draft = {
            .node = team_of(team->comm, found.local_ranks, found.local_count, found.our_index),
            .leaders = team_of(team->comm, found.leaders, found.leader_count, as_leader),
            .node_of = found.consecutive ? NULL : found.node_of};
        *levels = compact(draft, team->size);
    }
    free(memory);
    return two_levels && !*levels ? weft_out_of_memory() : WEFT_SUCCESS;
}

int weft_levels_new_regular(const weft_team *team, int per_node, weft_levels **levels)
{
    *levels = NULL;
    if (per_node == 1 || per_node >= team->size)
        return WEFT_SUCCESS;
    if (!(*levels = malloc(sizeof **levels)))
        return weft_out_of_memory();
    int node = team->rank / per_node, first = node * per_node;
    int node_size = (int)weft_min(per_node, team->size - first);
    **levels = (weft_levels){.node = {team->comm, team->rank - first, node_size, NULL, first, 1},
                             .leaders = {team->comm, team->rank == first ? node : WEFT_UNDEFINED,
                                         (team->size - 1) / per_node + 1, NULL, 0, per_node}};
    return WEFT_SUCCESS;
}

int weft_levels_node_of(const weft_levels *levels, int member)
{
    return levels->node_of ? levels->node_of[member] : weft_team_find(&levels->leaders, member);
}

int weft_team_find(const weft_team *team, int rank)
{
    int low = 0, high = team->size;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (weft_team_rank_of(team, middle) <= rank)
            low = middle;
        else
            high = middle;
    }
    return low;
}
