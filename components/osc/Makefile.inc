component_LTLIBRARIES += components/osc_sm.la components/osc_p2p.la components/osc_rdma.la

components_osc_sm_la_SOURCES = \
    %D%/sm/copy.c \
    %D%/sm/copy.h \
    %D%/sm/locks.c \
    %D%/sm/locks.h \
    %D%/sm/mailbox.c \
    %D%/sm/mailbox.h \
    %D%/sm/sm.c \
    %D%/sm/sm.h
components_osc_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_osc_sm_la_LIBADD = libweft.la

components_osc_p2p_la_SOURCES = \
    %D%/p2p/batch.c \
    %D%/p2p/batch.h \
    %D%/p2p/p2p.c \
    %D%/p2p/target.c \
    %D%/p2p/target.h \
    %D%/p2p/wire.h
components_osc_p2p_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_osc_p2p_la_LIBADD = libweft.la

components_osc_rdma_la_SOURCES = \
    %D%/rdma/atomic.c \
    %D%/rdma/keys.c \
    %D%/rdma/operation.c \
    %D%/rdma/rdma.c \
    %D%/rdma/rdma.h
components_osc_rdma_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_osc_rdma_la_LIBADD = libweft.la
