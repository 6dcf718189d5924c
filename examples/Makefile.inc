EXTRA_DIST += %D%/pi.c %D%/components/btl_unix/Makefile \
    $(addprefix %D%/components/osc_trace/,CMakeLists.txt Makefile osc_trace.c) \
    $(addprefix %D%/components/pml_jitter/,Makefile pml_jitter.c) \
    $(addprefix %D%/components/sharedfp_shm/,Makefile Makefile.am configure.ac sharedfp_shm.c)

# The tests run over the example transport, too.
check_LTLIBRARIES += tests/components/btl_unix.la
tests_components_btl_unix_la_SOURCES = %D%/components/btl_unix/btl_unix.c
tests_components_btl_unix_la_LDFLAGS = $(TEST_COMPONENT_LDFLAGS)
tests_components_btl_unix_la_LIBADD = libweft.la
