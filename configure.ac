AC_PREREQ([2.69])
AC_INIT([Weft], [0.1.0], [], [weft])
AC_CONFIG_AUX_DIR([build-aux])
AC_REQUIRE_AUX_FILE([test-driver])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_LN_S
AM_PROG_AR
LT_INIT([disable-static pic-only])
# Our libraries find each other by $ORIGIN, in the build tree as in an installation. So libtool
# need not write folders into them, nor link them again to install them.
hardcode_into_libs=no
hardcode_automatic=yes

AC_ARG_VAR([CXX], [the C++ compiler that mpicxx runs])
AC_CHECK_PROGS([CXX], [g++ c++ clang++], [c++])
AC_ARG_VAR([PYTHON], [Python 3.9 or later, which a build from a release tarball does not need])
AC_CHECK_PROGS([PYTHON], [python3], [false])
AS_IF([test ! -d "$srcdir/generated" && ! $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 9))'],
      [AC_MSG_ERROR([a git checkout of Weft needs Python 3.9 or later (Debian: python3)])])
PKG_PROG_PKG_CONFIG

AC_CHECK_HEADER([ltdl.h], [AC_CHECK_LIB([ltdl], [lt_dlopenadvise], [have_ltdl=yes])])
AS_IF([test "$have_ltdl" != yes], [AC_MSG_ERROR([Weft needs libltdl (Debian: libltdl-dev)])])

WEFT_TABLE_INIT
WEFT_OPTIONAL_LIBRARY([hwloc], [hwloc >= 2.0], [libhwloc-dev], [], [binding to cores])
WEFT_OPTIONAL_LIBRARY([libfabric], [libfabric >= 1.17], [libfabric-dev], [btl/ofi pml/ofi])
WEFT_OPTIONAL_LIBRARY([ucx], [ucx >= 1.13], [libucx-dev], [btl/ucx pml/ucx])
WEFT_OPTIONAL_LIBRARY([pmix], [pmix >= 4.2], [libpmix-dev], [boot/pmix])
WEFT_OPTIONAL_LIBRARY([libdw], [libdw], [libdw-dev], [], [source lines])
WEFT_OPTIONAL_LIBRARY([check], [check], [check], [], [unit tests])

WEFT_OPTIONAL_PART([fortran], [Fortran], [WEFT_CHECK_FORTRAN])
WEFT_OPTIONAL_PART([flang], [Fortran with flang], [WEFT_CHECK_FLANG])
WEFT_OPTIONAL_PART([compat], [other MPIs' binaries])

WEFT_RELATIVE_PATH([BIN_TO_LIB], [$bindir], [$libdir])
WEFT_RELATIVE_PATH([LIB_TO_BIN], [$libdir], [$bindir])
WEFT_RELATIVE_PATH([LIB_TO_INCLUDE], [$libdir], [$includedir])
WEFT_RELATIVE_PATH([LIB_TO_SYSCONF], [$libdir], [$sysconfdir])
WEFT_RELATIVE_PATH([DATA_TO_BIN], [$datadir], [$bindir])
WEFT_RELATIVE_PATH([DATA_TO_MAN], [$datadir], [$mandir])
AC_DEFINE_UNQUOTED([WEFT_BIN_TO_LIB], ["$BIN_TO_LIB"])
AC_DEFINE_UNQUOTED([WEFT_LIB_TO_BIN], ["$LIB_TO_BIN"])
AC_DEFINE_UNQUOTED([WEFT_LIB_TO_SYSCONF], ["$LIB_TO_SYSCONF"])

AC_CONFIG_FILES([Makefile weft.pc:tools/mpicc/weft.pc.in
                 weft-component.pc:tools/mpicc/weft-component.pc.in])
AC_CONFIG_FILES([modulefile:packaging/modulefile.in])
AC_CONFIG_FILES([mpicc:tools/mpicc/mpicc.in], [chmod +x mpicc])
AC_CONFIG_FILES([weft-check:tools/weft-check/weft-check.in], [chmod +x weft-check])
AC_OUTPUT
WEFT_TABLE
