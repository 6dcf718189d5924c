# One Makefile for the whole tree. Each folder adds its part in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/framework/include -I$(srcdir)/framework \
    -I$(srcdir)/tests -Igenerated/include
AM_CFLAGS = -std=c11 -Wall -Wextra -pthread -fno-plt -fno-semantic-interposition

bin_PROGRAMS =
bin_SCRIPTS =
lib_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
TESTS =
LONG_TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = autogen.sh

include framework/Makefile.inc
include components/Makefile.inc
include bindings/Makefile.inc
include tools/Makefile.inc
include tests/Makefile.inc
