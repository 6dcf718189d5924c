/* Whether this host has RDMA hardware, found without loading a network library. */
#include "hardware.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft/process.h>

static bool is_active(const char *state_file)
{
    char state[16] = "";
    FILE *file = fopen(state_file, "re");
    bool active = file && fgets(state, sizeof state, file) && strcmp(state, "4: ACTIVE\n") == 0;
    if (file)
        fclose(file);
    return active;
}

/* A device that software emulates has no driver link. */
static rdma_hardware kind_of(const char *state_file)
{
    char link[512], target[512] = "";
    int device_length = (int)(strstr(state_file, "/ports/") - state_file);
    snprintf(link, sizeof link, "%.*s/device/driver", device_length, state_file);
    if (!is_active(state_file))
        return NO_RDMA;
    if (readlink(link, target, sizeof target - 1) < 0)
        return SOFTWARE_RDMA;
    const char *driver = basename(target);
    return strcmp(driver, "efa") == 0 || strcmp(driver, "hfi1") == 0 || strcmp(driver, "enic") == 0
               ? FABRIC_RDMA
               : VERBS_RDMA;
}

rdma_hardware weft_rdma_hardware_find(void)
{
    if (access("/sys/class/cxi/cxi0", F_OK) == 0)
        return FABRIC_RDMA;
    rdma_hardware found = NO_RDMA;
    glob_t ports = {0};
    glob("/sys/class/infiniband/*/ports/*/state", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        rdma_hardware kind = kind_of(ports.gl_pathv[i]);
        found = kind > found ? kind : found;
    }
    globfree(&ports);
    return found;
}

int weft_rdma_hardware_check(rdma_hardware max)
{
    if (weft_our_job->node_count == 1)
        return weft_decline("it was not asked for, and the job has one node");
    rdma_hardware found = weft_rdma_hardware_find();
    if (found < VERBS_RDMA || found > max)
        return weft_decline("it was not asked for, and there is no RDMA hardware for it");
    if (weft_card_address(weft_our_job->rank, "rdma", NULL))
        return weft_decline("it was not asked for, and another transport has the RDMA hardware");
    return WEFT_SUCCESS;
}

int weft_rdma_hardware_claim(void)
{
    return weft_card_add("rdma", "", 1);
}
