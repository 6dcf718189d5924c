component_LTLIBRARIES += components/btl_self.la
components_btl_self_la_SOURCES = \
    %D%/self/self.c
components_btl_self_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_self_la_LIBADD = libweft.la

component_LTLIBRARIES += components/btl_sm.la
components_btl_sm_la_SOURCES = \
    %D%/sm/area.c \
    %D%/sm/bulk.c \
    %D%/sm/poll.c \
    %D%/sm/send.c \
    %D%/sm/sm.c \
    %D%/sm/sm.h
components_btl_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_sm_la_LIBADD = libweft.la
