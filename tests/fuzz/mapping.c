/* PMI_process_mapping. A job's ranks lie where the same ranks of a larger job would. */
#include "common/pmi1/wire.h"
#include "fuzz.h"

static bool accepts(char *input, size_t bytes)
{
    enum { FEW = 7, MANY = 300 };
    int32_t few[FEW], many[MANY];
    (void)bytes;
    memset(many, -1, sizeof many);
    bool accepted = pmi_parse_mapping(input, MANY, many);
    REQUIRE(pmi_parse_mapping(input, FEW, few) == accepted);
    REQUIRE(!accepted || memcmp(few, many, sizeof few) == 0);
    for (int rank = 0; accepted && rank < MANY; rank++)
        REQUIRE(many[rank] >= 0);
    weft_boot_block blocks[FEW];
    int count = pmi_parse_blocks(input, blocks, FEW);
    REQUIRE(accepted || count == 0);
    for (int rank = 0, next = 0; count > 0 && rank < MANY; next++) {
        weft_boot_block block = blocks[next % count];
        for (int64_t i = 0; i < (int64_t)block.nodes * block.ranks_per_node && rank < MANY; i++)
            REQUIRE(many[rank++] == block.first_node + i / block.ranks_per_node);
    }
    return accepted;
}
