component_LTLIBRARIES += components/pml_match.la
components_pml_match_la_SOURCES = \
    %D%/match/credit.c \
    %D%/match/ids.c \
    %D%/match/match.c \
    %D%/match/match.h \
    %D%/match/peer.c \
    %D%/match/pending.c \
    %D%/match/queues.c \
    %D%/match/queues.h \
    %D%/match/receive.c \
    %D%/match/rendezvous.c \
    %D%/match/send.c \
    %D%/match/wire.h
components_pml_match_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_pml_match_la_LIBADD = libweft.la

if HAVE_UCX
component_LTLIBRARIES += components/pml_ucx.la
components_pml_ucx_la_SOURCES = %D%/ucx/datatype.c %D%/ucx/receive.c \
    %D%/ucx/send.c %D%/ucx/ucx.c %D%/ucx/ucx.h
components_pml_ucx_la_CFLAGS = $(HIDDEN_CFLAGS) $(UCX_CFLAGS)
components_pml_ucx_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_pml_ucx_la_LIBADD = components/libweft_ucx.la components/libweft_net.la libweft.la
endif

if HAVE_LIBFABRIC
component_LTLIBRARIES += components/pml_ofi.la
components_pml_ofi_la_SOURCES = %D%/ofi/ofi.c %D%/ofi/ofi.h %D%/ofi/probe.c %D%/ofi/receive.c \
    %D%/ofi/send.c
components_pml_ofi_la_CFLAGS = $(HIDDEN_CFLAGS) $(LIBFABRIC_CFLAGS)
components_pml_ofi_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_pml_ofi_la_LIBADD = components/libweft_ofi.la components/libweft_net.la libweft.la
endif
