/* Reads the hosts and slots that a batch scheduler has allocated. */
#include "../base/text_file.h"
#include "hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Slurm itself expands the names, which have a rich syntax. One name needs no scontrol, which a
   container may lack. */
static strings list_slurm_hosts(void)
{
    strings names = {0};
    const char *list = getenv("SLURM_JOB_NODELIST");
    if (list && host_name_is_valid(list)) {
        strings_add(&names, formatted("%s", list));
        return names;
    }
    FILE *output = popen("scontrol show hostnames", "re"); /* NOLINT(cert-env33-c): fixed text */
    for (char name[256]; output && fscanf(output, "%255s", name) == 1;)
        strings_add(&names, formatted("%s", name));
    if (!output || pclose(output) != 0 || names.count == 0)
        die(STATUS_FAILED, "\"scontrol show hostnames\" does not list the hosts of this Slurm "
                           "allocation; name them with -H");
    return names;
}

/* The slots are as in "4(x3),2". In a step of one task, such as srun --pty bash, they are the CPUs.
 */
static void add_slurm_hosts(host_list *all)
{
    const char *counts = getenv("SLURM_STEP_NUM_TASKS") ? NULL : getenv("SLURM_TASKS_PER_NODE");
    char *rest = (char *)(counts ? counts : getenv("SLURM_JOB_CPUS_PER_NODE"));
    strings names = list_slurm_hosts();
    long slots = 1, repeats = 0;
    for (size_t i = 0; i < names.count; i++, repeats--) {
        if (repeats <= 0 && rest && *rest) {
            slots = strtol(rest, &rest, 10);
            repeats = strncmp(rest, "(x", 2) == 0 ? strtol(rest + 2, &rest, 10) : 1;
            rest += strspn(rest, "),");
        }
        hosts_add(all, names.items[i], count_within_limit(slots > 0 ? slots : 1),
                  "Slurm's allocation");
        free(names.items[i]);
    }
    free(names.items);
}

/* Adds the next HOST SLOTS in `words`, where the slots default to 1. False at the end. */
static bool add_host_and_slots(host_list *all, char **words, const char *place)
{
    const char *name = strtok_r(*words, " \t", words);
    const char *slots = name ? strtok_r(NULL, " \t", words) : NULL;
    if (name)
        hosts_add(all, name, slots ? parse_count(slots, place) : 1, place);
    return name != NULL;
}

/* PBS has a line for each slot. Grid Engine has HOST SLOTS QUEUE PROCESSORS. */
static void add_line(char *line, const char *place, void *all)
{
    add_host_and_slots(all, &line, place);
}

static void add_lsf_hosts(host_list *all, const char *pairs)
{
    char *copy = formatted("%s", pairs), *rest = copy;
    while (add_host_and_slots(all, &rest, "LSB_MCPU_HOSTS"))
        continue;
    free(copy);
}

void hosts_add_allocation(host_list *all)
{
    /* An mpiexec that is itself one of several tasks keeps to its own host. */
    if (number_in("SLURM_STEP_NUM_TASKS") > 1 || number_in("OMPI_COMM_WORLD_SIZE") > 1 ||
        number_in("PMI_SIZE") > 1)
        return;
    const char *file = getenv("PBS_NODEFILE") ? getenv("PBS_NODEFILE") : getenv("PE_HOSTFILE");
    const char *lsf_hosts = getenv("LSB_MCPU_HOSTS");
    if (number_in("SLURM_JOB_NUM_NODES") > 0)
        add_slurm_hosts(all);
    else if (file && *file)
        text_file_read(file, add_line, all);
    else if (lsf_hosts)
        add_lsf_hosts(all, lsf_hosts);
}
