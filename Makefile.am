# One Makefile for the whole tree. Each folder adds its part in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

# generated/ is in the build tree of a checkout, and in the source tree of a release.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/framework/include -I$(srcdir)/framework \
    -I$(srcdir)/components -I$(srcdir)/tests -Igenerated/include -I$(srcdir)/generated/include
# A wide load of narrow stores waits for every earlier store, and so for the peer's cache. Hence
# neighbouring fields are not joined into vectors.
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -pthread -fno-plt -fno-semantic-interposition \
    -fno-tree-slp-vectorize $(FRAME_LIMIT)
# Libraries and components run on the program's threads, whose stacks may be small.
%.lo: FRAME_LIMIT = -Wframe-larger-than=8000
AM_DISTCHECK_CONFIGURE_FLAGS = PYTHON=false

# An installed library or program finds ours from its own place, so that an installation can move.
# Told that libdir is searched anyway, libtool adds no absolute run path of its own.
LIBRARY_LDFLAGS = -Wl,-rpath,'$$ORIGIN'
TOOL_RUN_PATH = -Wl,-rpath,'$$ORIGIN/$(BIN_TO_LIB)'
# Debian's policy wants libc named even by a library that calls nothing in it.
NAME_LIBC = -Wl,--push-state,--no-as-needed,-lc,--pop-state
LIBTOOL = LT_SYS_LIBRARY_PATH='$(libdir):$(mpichdir):$(openmpidir):' @LIBTOOL@

bin_PROGRAMS =
bin_SCRIPTS =
dist_man_MANS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
TESTS =
TOOL_TESTS =
LONG_TESTS =
BUILT_SOURCES =
CLEANFILES =
MAINTAINERCLEANFILES =
EXTRA_DIST = autogen.sh quickstart docs CHANGELOG.md

# Each is a name in bindir and the program that it stands for, as in mpirun:mpiexec.
PROGRAM_LINKS =

include framework/Makefile.inc
include components/Makefile.inc
include bindings/Makefile.inc
include tools/Makefile.inc
include examples/Makefile.inc
include packaging/Makefile.inc
include tests/Makefile.inc

# libtool's .la files hold absolute paths, so none stays installed. Its uninstall needs them.
INSTALLED_LIBS = $(addprefix '$(DESTDIR)$(libdir)'/,$(notdir $(lib_LTLIBRARIES:.la=)))
INSTALLED_COMPONENTS = \
    $(addprefix '$(DESTDIR)$(componentdir)'/,$(notdir $(component_LTLIBRARIES:.la=)))

install-exec-hook:
	rm -f $(addsuffix .la,$(INSTALLED_LIBS))
	for link in $(PROGRAM_LINKS); do \
	    $(LN_S) -f "$${link#*:}" '$(DESTDIR)$(bindir)'/"$${link%:*}" || exit; \
	done

install-data-hook: finish-compat
	rm -f $(addsuffix .la,$(INSTALLED_COMPONENTS))

uninstall-hook: uninstall-compat
	rm -f $(addsuffix .so*,$(INSTALLED_LIBS) $(INSTALLED_COMPONENTS))
	for link in $(PROGRAM_LINKS); do rm -f '$(DESTDIR)$(bindir)'/"$${link%:*}"; done

# The compiler's flags, one a line, for .ci/lint and clangd.
CLEANFILES += compile_flags.txt
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) $(HWLOC_CFLAGS) $(LIBFABRIC_CFLAGS) \
	    $(UCX_CFLAGS) $(patsubst -I%,-isystem%,$(PMIX_CFLAGS)) $(LIBDW_CFLAGS) $(CHECK_CFLAGS) >$@
