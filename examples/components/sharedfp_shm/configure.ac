dnl The same build with autotools, in a folder of its own so that the plain Makefile stays:
dnl     autoreconf --install && mkdir build && cd build && ../configure && make
AC_INIT([sharedfp_shm], [1.0])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT([disable-static])
PKG_CHECK_MODULES([WEFT], [weft-component])
PKG_CHECK_VAR([componentdir], [weft-component], [componentdir])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
