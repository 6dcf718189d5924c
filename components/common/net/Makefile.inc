# These libraries are installed beside the components that link them. They are built with the
# components, so they need no version of their own.

HIDDEN_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# A network library is loaded by name, from the folder where pkg-config found it.
RUN_PATH = -Wl,-rpath,
run_path_of = $(patsubst -L%,$(RUN_PATH)%,$(filter -L%,$(1)))

# What the components over libfabric and over UCX both need, and the loader of such libraries.
component_LTLIBRARIES += components/libweft_net.la
components_libweft_net_la_SOURCES = %D%/control.c %D%/datagram.c %D%/datagram.h %D%/endpoint.c \
    %D%/endpoint.h %D%/hardware.c %D%/hardware.h %D%/library.c %D%/library.h %D%/tagged.c \
    %D%/tagged.h
components_libweft_net_la_LDFLAGS = $(COMMON_LDFLAGS)
components_libweft_net_la_LIBADD = libweft.la
