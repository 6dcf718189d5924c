component_LTLIBRARIES += components/boot_singleton.la components/boot_pmi1.la

components_boot_singleton_la_SOURCES = %D%/singleton/singleton.c
components_boot_singleton_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_boot_singleton_la_LIBADD = libweft.la

components_boot_pmi1_la_SOURCES = %D%/pmi1/pmi1.c
components_boot_pmi1_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_boot_pmi1_la_LIBADD = components/libpmi1.la libweft.la

if HAVE_PMIX
component_LTLIBRARIES += components/boot_pmix.la
components_boot_pmix_la_SOURCES = %D%/pmix/pmix.c
components_boot_pmix_la_CFLAGS = $(HIDDEN_CFLAGS) $(patsubst -I%,-isystem%,$(PMIX_CFLAGS))
components_boot_pmix_la_LDFLAGS = $(COMPONENT_LDFLAGS) $(call run_path_of,$(PMIX_LIBS))
components_boot_pmix_la_LIBADD = components/libweft_net.la components/libpmi1.la libweft.la
endif
