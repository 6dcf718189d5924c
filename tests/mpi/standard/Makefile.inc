STANDARD_TESTS = %D%/arguments %D%/environment %D%/large_counts %D%/profiling
check_PROGRAMS += $(STANDARD_TESTS)
TESTS += $(STANDARD_TESTS)
TOOL_TESTS += %D%/abi.sh %D%/census.sh
%D%/census.log: $(addsuffix .log,$(filter $(check_PROGRAMS),$(TESTS)))

check_LTLIBRARIES += %D%/libprofiler.la
%C%_libprofiler_la_SOURCES = %D%/profiler.c %D%/profiler.h
%C%_libprofiler_la_LIBADD = libmpi_abi.la
%C%_libprofiler_la_LDFLAGS = -avoid-version -rpath $(libdir) -Wl,-rpath,'$(abs_builddir)/.libs'

BUILT_SOURCES += generated/include/every_function.h
CLEANFILES += generated/include/every_function.h
EXTRA_DIST += %D%/every_function.awk
generated/include/every_function.h: generated/include/mpi.h %D%/every_function.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -f $(word 2,$^) $< >$@
