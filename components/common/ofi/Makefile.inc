if HAVE_LIBFABRIC
component_LTLIBRARIES += components/libweft_ofi.la
components_libweft_ofi_la_SOURCES = %D%/datagram.c %D%/liveness.c %D%/ofi.h %D%/open.c \
    %D%/private.h %D%/progress.c %D%/provider.c
components_libweft_ofi_la_CFLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS)
components_libweft_ofi_la_LDFLAGS = $(COMMON_LDFLAGS) $(call run_path_of,$(LIBFABRIC_LIBS))
components_libweft_ofi_la_LIBADD = components/libweft_net.la libweft.la
endif
