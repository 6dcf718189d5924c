/* The table of all benchmarks. */
#include "benchmarks.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

enum { MAX_BENCHMARKS = CHAR_BIT * sizeof(benchmark_set) };

const char *const family_names[FAMILIES] = {"job",         "messages", "overlap",
                                            "collectives", "windows",  "files"};

benchmark benchmarks[MAX_BENCHMARKS + 1];
const benchmark *const start_up = &benchmarks[0];

void benchmarks_init(void)
{
    static const benchmark *const tables[FAMILIES] = {job_benchmarks,     message_benchmarks,
                                                      overlap_benchmarks, collective_benchmarks,
                                                      window_benchmarks,  file_benchmarks};
    int count = 0;
    for (family each = 0; each < FAMILIES; each++)
        for (const benchmark *row = tables[each]; row->name; row++) {
            assert(count < MAX_BENCHMARKS);
            benchmarks[count] = *row;
            benchmarks[count++].family = each;
        }
}

benchmark_set benchmarks_named(const char *name)
{
    benchmark_set found = 0;
    for (const benchmark *each = benchmarks; each->name; each++)
        if (strcmp(name, each->name) == 0 || strcmp(name, family_names[each->family]) == 0)
            found |= only(each);
    return found;
}
