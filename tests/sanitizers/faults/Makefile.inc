TOOL_TESTS += %D%/faults.sh
EXTRA_DIST += %D%/workload.c

check_PROGRAMS += %D%/collective
TESTS += %D%/collective
%C%_collective_SOURCES = %D%/collective.c %D%/fault.c %D%/fault.h
%C%_collective_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests
%C%_collective_LDADD = libmpi_abi.la
