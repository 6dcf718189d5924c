/* A job of one process, which no launcher started. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <weft/boot.h>

/* The variables in which launchers give a job's size, and how to make Weft use that launcher. */
static const struct {
    const char *variable, *only_with, *remedy;
} launcher_variables[] = {
    /* Slurm's plugin for Cray's PMI sets PMI_SIZE too, but no PMI_FD. */
    {"PMI_SIZE", "PALS_APINFO", "give srun --mpi=pmi2 in place of --mpi=cray_shasta"},
    {"PMI_SIZE", NULL,
     "allow boot/pmi1 in WEFT_MCA_boot, and let the launcher pass PMI_FD (Hydra does "
     "without -pmi-port)"},
    {"OMPI_COMM_WORLD_SIZE", NULL, "install boot/pmix, and allow it in WEFT_MCA_boot"},
    {"SLURM_STEP_NUM_TASKS", NULL,
     "add --mpi=pmi2 to srun, or --mpi=pmix where boot/pmix is installed"},
};

static int check_alone(void)
{
    for (size_t i = 0; i < sizeof launcher_variables / sizeof *launcher_variables; i++) {
        const char *tasks = getenv(launcher_variables[i].variable);
        const char *only_with = launcher_variables[i].only_with;
        if ((!only_with || getenv(only_with)) && tasks && strtol(tasks, NULL, 10) > 1)
            return weft_error(WEFT_ERR_OTHER,
                              "this is one of %s tasks (%s), which cannot find each other: %s. To "
                              "run each as a job of its own, set WEFT_MCA_boot=singleton",
                              tasks, launcher_variables[i].variable, launcher_variables[i].remedy);
    }
    const char *pmix_job = getenv("PMIX_NAMESPACE");
    if (pmix_job)
        return weft_error(WEFT_ERR_OTHER,
                          "a PMIx launcher started this task (PMIX_NAMESPACE is \"%s\"): install "
                          "boot/pmix, and allow it in WEFT_MCA_boot. To run it as a job of its "
                          "own, set WEFT_MCA_boot=singleton",
                          pmix_job);
    return WEFT_SUCCESS;
}

static int open_alone(weft_boot_place *place)
{
    static char name[32];
    uint64_t random_id;
    if (!weft_component_requested(&weft_this_component))
        WEFT_TRY(check_alone());
    if (getrandom(&random_id, sizeof random_id, 0) != sizeof random_id)
        return weft_error(WEFT_ERR_OTHER, "cannot generate a name for the job: %m");
    snprintf(name, sizeof name, "alone-%016" PRIx64, random_id);
    place->job_name = name;
    place->rank = 0;
    place->size = 1;
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(boot, singleton, .summary = "One process, started without a launcher", .priority = 1,
               .ops = &(const weft_boot_ops){.open = open_alone});
