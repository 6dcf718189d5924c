if HAVE_UCX
component_LTLIBRARIES += components/libweft_ucx.la
components_libweft_ucx_la_SOURCES = %D%/datagram.c %D%/ucx.c %D%/ucx.h
components_libweft_ucx_la_CFLAGS = $(AM_CFLAGS) $(UCX_CFLAGS)
components_libweft_ucx_la_LDFLAGS = $(COMMON_LDFLAGS) $(call run_path_of,$(UCX_LIBS))
components_libweft_ucx_la_LIBADD = components/libweft_net.la libweft.la
endif
