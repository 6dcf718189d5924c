component_LTLIBRARIES += components/btl_tcp.la

components_btl_tcp_la_SOURCES = %D%/addresses.c %D%/addresses.h %D%/calls.c %D%/input.c \
    %D%/output.c %D%/stream.c %D%/stream.h %D%/tcp.c %D%/tcp.h components/support/peers.h
components_btl_tcp_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_btl_tcp_la_LIBADD = libweft.la
