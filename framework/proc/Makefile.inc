libweft_la_SOURCES += \
    %D%/abort.c \
    %D%/card.c \
    %D%/card_lookup.c \
    %D%/comm.c \
    %D%/comm.h \
    %D%/crash.c \
    %D%/dynamic.c \
    %D%/group.c \
    %D%/local_peer.c \
    %D%/mpiexec.c \
    %D%/node_map.c \
    %D%/peer.c \
    %D%/private.h \
    %D%/process.c \
    %D%/runtime.c \
    %D%/runtime.h \
    %D%/singleton_daemon.c \
    %D%/stdio.c \
    %D%/topology.h
