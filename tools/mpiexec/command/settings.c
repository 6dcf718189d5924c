/* The parameters of Open MPI's that stand for options of its mpirun. Job scripts set them with
   --mca or --prtemca, or in the environment. */
#include "options.h"

#include "util/words.h"

#include <stdlib.h>
#include <string.h>

static const char GIVEN[] = "WEFT_MPIEXEC_MCA_";

static const char *find_given(const char *name)
{
    size_t start = strlen(GIVEN), end = start + strlen(name);
    for (size_t i = options.environment.count; i-- > 0;) {
        const char *each = options.environment.items[i];
        if (strncmp(each, GIVEN, start) == 0 && strncmp(each + start, name, end - start) == 0 &&
            each[end] == '=')
            return each + end + 1;
    }
    return NULL;
}

static const char *find_variable(const char *prefix, const char *name)
{
    char *variable = formatted("%s%s", prefix, name);
    const char *value = getenv(variable);
    free(variable);
    return value;
}

/* `names` has the parameter's names in Open MPI 4 and 5. */
static void adopt(const char *names, const char **option)
{
    for (int source = 0; source < 3; source++) {
        const char *rest = names;
        for (char name[WEFT_WORD_BYTES]; !*option && weft_word_next(&rest, name);) {
            const char *value = source == 0
                                    ? find_given(name)
                                    : find_variable(source == 1 ? "PRTE_MCA_" : "OMPI_MCA_", name);
            *option = value && *value ? value : NULL;
        }
    }
}

/* prterun and orterun read from the environment how to reach other hosts. */
static void export_launcher_parameters(void)
{
    for (size_t i = 0; i < options.environment.count; i++) {
        const char *each = options.environment.items[i];
        if (strncmp(each, GIVEN, strlen(GIVEN)) != 0)
            continue;
        each += strlen(GIVEN);
        if (weft_word_after(each, "plm") || weft_word_after(each, "oob")) {
            putenv(formatted("OMPI_MCA_%s", each));
            putenv(formatted("PRTE_MCA_%s", each));
        }
    }
}

void settings_adopt(void)
{
    const char *reports = NULL;
    adopt("hwloc_base_binding_policy,hwloc_default_binding_policy", &options.bind_to);
    adopt("rmaps_base_mapping_policy,rmaps_default_mapping_policy", &options.map_by);
    adopt("rmaps_base_ranking_policy,rmaps_default_ranking_policy", &options.rank_by);
    adopt("hwloc_base_cpu_set,hwloc_base_cpu_list,hwloc_default_cpu_list", &options.cpu_set);
    adopt("hwloc_base_report_bindings", &reports);
    options.report_bindings |= reports && weft_word_find("0,false,no", reports) < 0;
    export_launcher_parameters();
}
