/* Whether this host has RDMA hardware, found without loading a network library. */
#ifndef COMMON_NET_HARDWARE_H
#define COMMON_NET_HARDWARE_H

typedef enum rdma_hardware {
    NO_RDMA,
    SOFTWARE_RDMA, /* Soft-RoCE and Soft-iWARP, which are no faster than TCP */
    VERBS_RDMA,    /* InfiniBand and RoCE, which UCX and libfabric both drive */
    FABRIC_RDMA,   /* EFA, Omni-Path, Slingshot and usNIC, which are libfabric's */
} rdma_hardware;

rdma_hardware weft_rdma_hardware_find(void);

/* For a transport that nobody asked for: declines unless the job has several nodes, and this one
   has hardware up to `max` that no other transport has claimed. */
int weft_rdma_hardware_check(rdma_hardware max);
int weft_rdma_hardware_claim(void);

#endif
