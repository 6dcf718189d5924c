# A program in tests/ links the MPI library unless it says otherwise.
LDADD = libmpi_abi.la
AM_LDFLAGS =
UNIT_LDADD = libweft.la $(CHECK_LIBS)

AM_TESTS_ENVIRONMENT = \
    export WEFT_MCA_component_path='$(abs_builddir)/components/.libs'; \
    export MPIEXEC='$(abs_builddir)/mpiexec' SOURCE_TREE='$(abs_srcdir)' BUILD_TREE='$(abs_builddir)';
LOG_COMPILER = $(srcdir)/tests/run-test
EXTRA_DIST += %D%/run-test %D%/expect.h

include tests/unit/Makefile.inc
include tests/contract/Makefile.inc
include tests/mpi/Makefile.inc
include tests/tools/Makefile.inc
