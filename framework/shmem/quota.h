/* The CPU quota of this process's control group. */
#ifndef WEFT_SHMEM_QUOTA_H
#define WEFT_SHMEM_QUOTA_H

/* In whole cores, rounded up; INT_MAX where there is none. `membership` is /proc/self/cgroup, and
   `mount` is /sys/fs/cgroup. */
int weft_cpu_quota(const char *membership, const char *mount);

#endif
