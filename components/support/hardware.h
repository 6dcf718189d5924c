/* Whether this host has RDMA hardware, found without loading a network library. */
#ifndef SUPPORT_HARDWARE_H
#define SUPPORT_HARDWARE_H

typedef enum rdma_hardware {
    NO_RDMA,
    VERBS_RDMA,  /* InfiniBand and RoCE, which UCX and libfabric both drive */
    FABRIC_RDMA, /* EFA, Omni-Path, Slingshot and usNIC, which are libfabric's */
} rdma_hardware;

rdma_hardware rdma_hardware_find(void);

/* For a transport that nobody asked for: declines unless the job has several nodes, and this one
   has hardware up to `most` that no other transport has claimed. */
int rdma_hardware_check(rdma_hardware most);
int rdma_hardware_claim(void);

#endif
