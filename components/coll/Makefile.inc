component_LTLIBRARIES += components/coll_p2p.la

components_coll_p2p_la_SOURCES = \
    %D%/p2p/algorithms.h \
    %D%/p2p/decision.c \
    %D%/p2p/exchange.c \
    %D%/p2p/inter.c \
    %D%/p2p/partial.h \
    %D%/p2p/pieces.h \
    %D%/p2p/reduce.c \
    %D%/p2p/rooted.c \
    %D%/p2p/scan.c
components_coll_p2p_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_coll_p2p_la_LIBADD = libweft.la

component_LTLIBRARIES += components/coll_sm.la

components_coll_sm_la_SOURCES = \
    %D%/sm/flat.c \
    %D%/sm/hierarchy.c \
    %D%/sm/nonblocking.c \
    %D%/sm/pair.c \
    %D%/sm/pair.h \
    %D%/sm/reduce.c \
    %D%/sm/segment.c \
    %D%/sm/segment.h \
    %D%/sm/sm.c \
    %D%/sm/sm.h \
    %D%/sm/tree.c \
    %D%/sm/tree.h \
    %D%/sm/varying.c
components_coll_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_coll_sm_la_LIBADD = libweft.la
