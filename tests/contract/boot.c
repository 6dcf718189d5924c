/* The contract of a boot component: boot NAME, under that component's launcher. The program takes
   the core's place, and calls the component's operations itself. */
// run: -n 3 --mca boot pmi1 -- pmi1
// run: -n 1 --mca boot singleton -- singleton
#include "boot/boot.h"
#include "mca/loader.h"
#include "mca/param.h"
#include "rules.h"

#include <weft/boot.h>

static const weft_boot_ops *boot;
static weft_boot_place place = {.appnum = -1, .universe_size = -1};

static void require_success(int result, const char *what)
{
    require(result == WEFT_SUCCESS, "%s fails: %s", what, weft_message());
}

static void fence(void)
{
    if (size > 1)
        require_success(boot->fence(), "fence");
}

/* The caller frees the value. */
static void *get(int owner, const char *key, size_t wanted_bytes)
{
    void *value;
    size_t bytes;
    int result;
    while ((result = boot->get(owner, key, &value, &bytes)) == WEFT_AGAIN)
        usleep(1000);
    require_success(result, "get");
    require_equal((long long)bytes, (long long)wanted_bytes, "the size of a value");
    return value;
}

static void require_same_everywhere(const char *key, const void *ours, size_t bytes)
{
    if (size == 1)
        return;
    require_success(boot->put(key, ours, bytes), "put");
    fence();
    void *first = get(0, key, bytes);
    require(memcmp(first, ours, bytes) == 0, "rank 0 has another %s", key);
    free(first);
}

static void check_identity(void)
{
    require(rank >= 0 && rank < size, "the rank is outside the job");
    require(place.appnum >= -1, "appnum is %d", place.appnum);
    require(place.job_name && *place.job_name, "the job has no name");
    require(size == 1 || (boot->map_nodes && boot->put && boot->fence && boot->get),
            "a job of several ranks needs map_nodes, put, fence and get");
    require_same_everywhere("size", &size, sizeof size);
    require_same_everywhere("name", place.job_name, strlen(place.job_name));
}

static void check_node_map(void)
{
    int32_t *nodes = (int32_t *)new_zeroes(size * (int64_t)sizeof *nodes);
    memset(nodes, -1, (size_t)size * sizeof *nodes);
    int result = size > 1 ? boot->map_nodes(nodes) : WEFT_DECLINED;
    require_same_everywhere("result", &result, sizeof result);
    if (result != WEFT_DECLINED) {
        require_success(result, "map_nodes");
        for (int each = 0; each < size; each++)
            require(nodes[each] >= 0 && nodes[each] < size, "rank %d is on node %d", each,
                    nodes[each]);
        require_same_everywhere("map", nodes, (size_t)size * sizeof *nodes);
    }
    free(nodes);
}

/* The two may number the nodes differently, so each rank is named by the lowest on its node. */
static void name_by_lowest_rank(int32_t *nodes)
{
    int32_t *lowest = (int32_t *)new_zeroes(size * (int64_t)sizeof *lowest);
    for (int each = size - 1; each >= 0; each--)
        lowest[nodes[each]] = each;
    for (int each = 0; each < size; each++)
        nodes[each] = lowest[nodes[each]];
    free(lowest);
}

static void expand_blocks(const weft_boot_block *blocks, int count, int32_t *nodes)
{
    require(count > 0, "map_blocks gives %d blocks", count);
    for (int placed = 0, index = 0; placed < size; index = (index + 1) % count) {
        weft_boot_block block = blocks[index];
        require(block.first_node >= 0 && block.nodes > 0 && block.ranks_per_node > 0,
                "block %d has %d ranks on each of %d nodes from node %d", index,
                block.ranks_per_node, block.nodes, block.first_node);
        for (int64_t i = 0; i < (int64_t)block.nodes * block.ranks_per_node && placed < size; i++) {
            int64_t node = block.first_node + i / block.ranks_per_node;
            require(node < size, "rank %d is on node %lld", placed, (long long)node);
            nodes[placed++] = (int32_t)node;
        }
    }
}

static void check_blocks(void)
{
    weft_boot_block *blocks = NULL;
    int count = 0;
    int result = size > 1 && boot->map_blocks ? boot->map_blocks(&blocks, &count) : WEFT_DECLINED;
    require_same_everywhere("blocksResult", &result, sizeof result);
    if (result == WEFT_DECLINED)
        return;
    require_success(result, "map_blocks");
    size_t bytes = (size_t)size * sizeof(int32_t);
    int32_t *nodes = (int32_t *)new_zeroes(2 * (int64_t)bytes), *by_rank = nodes + size;
    expand_blocks(blocks, count, nodes);
    require_same_everywhere("blocks", nodes, bytes);
    if (boot->map_nodes(by_rank) == WEFT_SUCCESS) {
        name_by_lowest_rank(nodes);
        name_by_lowest_rank(by_rank);
        require(memcmp(nodes, by_rank, bytes) == 0, "map_blocks and map_nodes disagree");
    }
    free(blocks);
    free(nodes);
}

/* The gets in between must not be disturbed by an answer that is still to come. */
static void check_nobody_is_dead(void)
{
    int result = WEFT_AGAIN, dead = -1;
    for (int i = 0; i < 3 && size > 1 && boot->next_dead_rank && result == WEFT_AGAIN; i++) {
        result = boot->next_dead_rank(&dead);
        require(result != WEFT_SUCCESS, "rank %d is said to be dead", dead);
        require(result == WEFT_AGAIN || result == WEFT_DECLINED, "it fails: %s", weft_message());
        free(get(0, "size", sizeof size));
    }
}

static void put_pattern(const char *key, int bytes)
{
    unsigned char *value = new_zeroes(bytes);
    write_pattern(value, bytes, 1, (uint64_t)rank);
    require_success(boot->put(key, value, (size_t)bytes), "put");
    memset(value, 0, (size_t)bytes);
    free(value);
}

static void get_patterns(const char *key, int bytes)
{
    for (int owner = 0; owner < size; owner++) {
        unsigned char *value = get(owner, key, (size_t)bytes);
        require_pattern(value, bytes, 1, (uint64_t)owner);
        free(value);
    }
}

static void check_values(void)
{
    static const int sizes[] = {1, 320, 321, 1024, 20000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && size > 1; i++) {
        char key[33];
        memset(key, 'k', sizeof key);
        key[31] = (char)('a' + i), key[32] = '\0';
        if ((int)i % size == rank) /* a fence that does not wait loses this rank's value */
            usleep(20000);
        put_pattern(key, sizes[i]);
        fence();
        get_patterns(key, sizes[i]);
    }
}

static void check_gets_wait(void)
{
    if (size == 1 || !place.gets_wait)
        return;
    if (rank == size - 1)
        usleep(100000);
    put_pattern("late", 100);
    get_patterns("late", 100);
}

static void check_names(void)
{
    char service[32], port[WEFT_BOOT_NAME_BYTES];
    snprintf(service, sizeof service, "service of %d", rank);
    int result = boot->publish ? boot->publish(service, "a port") : WEFT_DECLINED;
    if (result == WEFT_DECLINED)
        return;
    require_success(result, "publish");
    require(boot->look_up && boot->unpublish, "publish needs look_up and unpublish");
    require_equal(boot->publish(service, "another"), WEFT_ERR_SERVICE, "a second publish's result");
    fence();
    require_success(boot->look_up("service of 0", port), "look_up");
    require(strcmp(port, "a port") == 0, "look_up gives \"%.80s\"", port);
    fence();
    require_success(boot->unpublish(service), "unpublish");
    require_equal(boot->look_up(service, port), WEFT_ERR_NAME, "a later look_up's result");
    require_equal(boot->unpublish(service), WEFT_ERR_SERVICE, "a second unpublish's result");
}

static const rule contract[] = {
    {"all ranks agree on the job's name and size", check_identity},
    {"all ranks get the same node map, or all are declined", check_node_map},
    {"all ranks get the same blocks, which agree with the node map", check_blocks},
    {"no living rank is reported dead", check_nobody_is_dead},
    {"after a fence, each rank's values arrive unchanged", check_values},
    {"with gets_wait, a value arrives without a fence", check_gets_wait},
    {"a name can be looked up from its publish until its unpublish", check_names},
};

static void open_component(void)
{
    const weft_candidate *each;
    hold_to("open succeeds under the component's launcher");
    require_success(weft_params_load(), "reading the parameters");
    require_success(weft_framework_open(&weft_boot_framework, &each), "loading");
    while (each && strcmp(each->component->name, component) != 0)
        each = each->next;
    require(each, "it is not loaded: is it in WEFT_MCA_boot?");
    boot = each->ops; /* NOLINT(clang-analyzer-core.NullDereference): require has exited */
    require_success(boot->open(&place), "open");
    rank = place.rank;
    size = place.size;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s COMPONENT\n", argv[0]);
        return 2;
    }
    framework = "boot";
    component = argv[1];
    open_component();
    if (boot->set_active)
        boot->set_active(true);
    check_rules(contract, sizeof contract / sizeof *contract, fence);
    hold_to("the launcher accepts an orderly exit");
    if (boot->set_active && !place.closes_at_finalize)
        boot->set_active(false);
    if (boot->close)
        boot->close();
    return 0;
}
