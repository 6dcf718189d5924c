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
    return accepted;
}
