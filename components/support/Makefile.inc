# What several network components share. Each links its own copy, and exports none of it.
noinst_LTLIBRARIES += components/libsupport.la
components_libsupport_la_SOURCES = %D%/contacts.c %D%/contacts.h %D%/envelopes.c %D%/envelopes.h \
    %D%/hardware.c %D%/hardware.h %D%/library.c %D%/library.h %D%/peers.h
components_libsupport_la_CFLAGS = $(HIDDEN_CFLAGS)
HIDDEN_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# These components load their library by name, from the folder where pkg-config found it.
RUN_PATH = -Wl,-rpath,
run_path_of = $(patsubst -L%,$(RUN_PATH)%,$(filter -L%,$(1)))

if HAVE_LIBFABRIC
component_LTLIBRARIES += components/btl_ofi.la
components_btl_ofi_la_SOURCES = \
    components/btl/ofi/fabric.c components/btl/ofi/fabric.h components/btl/ofi/ofi.c
components_btl_ofi_la_CFLAGS = $(HIDDEN_CFLAGS) $(LIBFABRIC_CFLAGS)
components_btl_ofi_la_LDFLAGS = $(COMPONENT_LDFLAGS) $(call run_path_of,$(LIBFABRIC_LIBS))
components_btl_ofi_la_LIBADD = components/libsupport.la libweft.la
endif

if HAVE_UCX
component_LTLIBRARIES += components/btl_ucx.la components/pml_ucx.la
components_btl_ucx_la_SOURCES = components/btl/ucx/ucx.c %D%/ucx.c %D%/ucx.h
components_btl_ucx_la_CFLAGS = $(HIDDEN_CFLAGS) $(UCX_CFLAGS)
components_btl_ucx_la_LDFLAGS = $(COMPONENT_LDFLAGS) $(call run_path_of,$(UCX_LIBS))
components_btl_ucx_la_LIBADD = components/libsupport.la libweft.la

components_pml_ucx_la_SOURCES = components/pml/ucx/ucx.c %D%/ucx.c %D%/ucx.h
components_pml_ucx_la_CFLAGS = $(components_btl_ucx_la_CFLAGS)
components_pml_ucx_la_LDFLAGS = $(components_btl_ucx_la_LDFLAGS)
components_pml_ucx_la_LIBADD = $(components_btl_ucx_la_LIBADD)
endif

if HAVE_PMIX
component_LTLIBRARIES += components/boot_pmix.la
components_boot_pmix_la_SOURCES = components/boot/pmix/pmix.c %D%/library.c %D%/library.h
components_boot_pmix_la_CFLAGS = $(HIDDEN_CFLAGS) $(patsubst -I%,-isystem%,$(PMIX_CFLAGS))
components_boot_pmix_la_LDFLAGS = $(COMPONENT_LDFLAGS) $(call run_path_of,$(PMIX_LIBS))
components_boot_pmix_la_LIBADD = libweft.la
endif
