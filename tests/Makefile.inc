# A program in tests/ links the MPI library, under a profiling library that notes its calls, unless
# it says otherwise. Since it is never installed, it needs no wrapper script.
LDADD = tests/mpi/standard/libprofiler.la libmpi_abi.la
AM_LDFLAGS = -no-install
UNIT_LDADD = $(WHOLE_CORE) $(CHECK_LIBS)

# For tests that call the core's internal functions: the objects of libweft.so with no symbol hidden.
# It has the same soname, so components and bindings use it too.
WHOLE_CORE = tests/core/libweft.la
check_LTLIBRARIES += tests/core/libweft.la
tests_core_libweft_la_SOURCES =
tests_core_libweft_la_LIBADD = $(libweft_la_OBJECTS) $(libweft_la_LIBADD)
tests_core_libweft_la_DEPENDENCIES = $(libweft_la_OBJECTS)
tests_core_libweft_la_LDFLAGS = $(CORE_LDFLAGS) -rpath $(libdir)

# The same for an MPI program. mpiexec expects the MPI library in the core's folder.
WHOLE_MPI = $(tests_mpi_standard_libprofiler_la_OBJECTS) tests/core/libmpi_abi.la $(WHOLE_CORE)
check_LTLIBRARIES += tests/core/libmpi_abi.la
tests_core_libmpi_abi_la_SOURCES =
tests_core_libmpi_abi_la_LIBADD = $(libmpi_abi_la_OBJECTS) $(WHOLE_CORE)
tests_core_libmpi_abi_la_DEPENDENCIES = $(tests_core_libmpi_abi_la_LIBADD)
tests_core_libmpi_abi_la_LDFLAGS = $(libmpi_abi_la_LDFLAGS) -rpath $(libdir)

# For a component in check_LTLIBRARIES. Every test finds those named tests/components/*.la.
TEST_COMPONENT_LDFLAGS = $(COMPONENT_LDFLAGS) -rpath $(componentdir)

BUILT_COMPONENTS = $(abs_builddir)/components/.libs:$(abs_builddir)/tests/components/.libs
STAGE = $(abs_builddir)/stage
# With its default, gcc 12's LeakSanitizer can misjudge a plugin's thread-local storage, and crash.
AM_TESTS_ENVIRONMENT = \
    export ASAN_OPTIONS="intercept_tls_get_addr=0:$$ASAN_OPTIONS"; \
    export WEFT_MCA_component_path='$(BUILT_COMPONENTS)'; \
    export MPIEXEC='$(abs_builddir)/mpiexec' SOURCE_TREE='$(abs_srcdir)' BUILD_TREE='$(abs_builddir)'; \
    export STAGE='$(STAGE)' STAGE_BIN='$(STAGE)$(bindir)' STAGE_LIB='$(STAGE)$(libdir)'; \
    export BUILD_CC='$(CC)' BUILD_CXX='$(CXX)' BUILD_FC='$(FC)' BUILD_FLANG='$(FLANG)'; \
    export STAGE_ETC='$(STAGE)$(sysconfdir)' STAGE_MAN='$(STAGE)$(mandir)'; \
    export STAGE_DATA='$(STAGE)$(datadir)' STAGE_DOC='$(STAGE)$(docdir)';
LOG_COMPILER = $(srcdir)/tests/harness/run-test
LOG_DRIVER = $(srcdir)/tests/harness/log-driver $(srcdir)/build-aux/test-driver
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = $(LOG_DRIVER)
SH_LOG_COMPILER = bash
EXTRA_DIST += %D%/harness/common.sh %D%/harness/expect.h %D%/harness/guest %D%/harness/log-driver \
    %D%/harness/run-test %D%/harness/variant.sh $(TOOL_TESTS) $(LONG_TESTS)

include tests/unit/Makefile.inc
include tests/contract/Makefile.inc
include tests/tools/builds/Makefile.inc
include tests/mpi/endurance/Makefile.inc
include tests/sanitizers/faults/Makefile.inc
include tests/sanitizers/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/mpi/Makefile.inc
include tests/mpi/bindings/Makefile.inc
include tests/multinode/Makefile.inc
include tests/tools/Makefile.inc

# Tool tests are scripts that use an installation. It is staged away from its prefix, so they all
# show that a moved one works.
TESTS += $(TOOL_TESTS)
$(TOOL_TESTS:.sh=.log) $(LONG_TESTS:.sh=.log): stage/stamp
stage/stamp: $(PROGRAMS) $(lib_LTLIBRARIES) $(component_LTLIBRARIES) $(SCRIPTS) $(DATA) \
        $(HEADERS) $(MANS) $(COMPAT_FILES) $(abi_LTLIBRARIES)
	$(AM_V_GEN)rm -rf stage && $(MAKE) install DESTDIR='$(STAGE)' >stage.log 2>&1 || \
	    { cat stage.log; exit 1; }
	@touch $@

CLEANFILES += stage.log $(TESTS:=.called)
clean-local:
	rm -rf deb stage variants

# What a single test needs, as in: make check-prepare tests/mpi/messages/probe.log
.PHONY: check-prepare
check-prepare: $(check_LTLIBRARIES)

# The slow, large and privileged tests: the scripts in LONG_TESTS, and the long parts of the others.
# They run in parallel. The slowest start first, so that none runs alone at the end, and the soak
# has a job slot of its own, since its time is fixed.
SLOWEST_TESTS = tests/mpi/endurance/soak tests/multinode/verbs.sh \
    tests/sanitizers/faults/faults.sh tests/multinode/cluster-launchers.sh \
    tests/sanitizers/races.sh tests/fuzz/fuzz.sh tests/tools/builds/compilers.sh \
    tests/tools/builds/release.sh tests/tools/check-everything.sh
TESTS_WITH_LONG_PARTS = $(patsubst %.c,%,$(shell cd $(srcdir) && \
    grep -lsE '^// long: |^long_test_|"LONG"|[{$$]LONG\>' $(patsubst %.sh.c,%.sh,$(TESTS:=.c))))
.PHONY: check-long
check-long:
	$(MAKE) -j $$(($$(nproc) + 1)) check LONG=1 TEST_SUITE_LOG=test-suite-long.log \
	    TESTS='$(SLOWEST_TESTS) $(filter-out $(SLOWEST_TESTS),$(LONG_TESTS) $(TESTS_WITH_LONG_PARTS))'
