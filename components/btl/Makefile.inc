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
    %D%/sm/protocol.c \
    %D%/sm/relatives.c \
    %D%/sm/send.c \
    %D%/sm/sm.c \
    %D%/sm/sm.h
components_btl_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_sm_la_LIBADD = libweft.la

component_LTLIBRARIES += components/btl_tcp.la
components_btl_tcp_la_SOURCES = %D%/tcp/addresses.c %D%/tcp/addresses.h %D%/tcp/connect.c \
    %D%/tcp/connect.h %D%/tcp/input.c %D%/tcp/listen.c %D%/tcp/output.c %D%/tcp/stream.c \
    %D%/tcp/stream.h %D%/tcp/tcp.c %D%/tcp/tcp.h
components_btl_tcp_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_tcp_la_LIBADD = libweft.la

if HAVE_LIBFABRIC
component_LTLIBRARIES += components/btl_ofi.la
components_btl_ofi_la_SOURCES = %D%/ofi/ofi.c %D%/ofi/ofi.h %D%/ofi/rma.c %D%/ofi/rma.h
components_btl_ofi_la_CFLAGS = $(HIDDEN_CFLAGS) $(LIBFABRIC_CFLAGS)
components_btl_ofi_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_ofi_la_LIBADD = components/libweft_ofi.la components/libweft_net.la libweft.la
endif

if HAVE_UCX
component_LTLIBRARIES += components/btl_ucx.la
components_btl_ucx_la_SOURCES = %D%/ucx/ucx.c %D%/ucx/ucx.h %D%/ucx/rma.c %D%/ucx/rma.h
components_btl_ucx_la_CFLAGS = $(HIDDEN_CFLAGS) $(UCX_CFLAGS)
components_btl_ucx_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_ucx_la_LIBADD = components/libweft_ucx.la components/libweft_net.la libweft.la
endif
