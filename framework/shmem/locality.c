/* Where in the node this process runs. */
#include <weft/node.h>

#include "util/resource.h"

weft_locality weft_node_locality(void)
{
    static const char *const names[WEFT_LOCALITY_LEVELS] = {"Package", "NUMANode", "L3Cache"};
    static weft_locality locality;
    static bool is_known;
    for (int level = 0; !is_known && level < WEFT_LOCALITY_LEVELS; level++)
        locality.domains[level] = weft_resource_instance(weft_resource_find(names[level]));
    is_known = true;
    return locality;
}
