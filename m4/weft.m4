dnl Optional libraries, the paths between installed folders, and configure's closing table.

dnl WEFT_OPTIONAL_LIBRARY(NAME, MODULE, DEBIAN-PACKAGE, COMPONENTS, [FEATURE])
dnl Looks for a pkg-config MODULE unless --without-NAME is given. With NAME in capitals, it sets
dnl NAME_CFLAGS and NAME_LIBS, and HAVE_NAME as a conditional and as a macro of C. Without the
dnl library, the closing table says why the COMPONENTS ("btl/ucx pml/ucx") and FEATURE are left out.
AC_DEFUN([WEFT_OPTIONAL_LIBRARY], [
m4_pushdef([UPPER], m4_toupper([$1]))
AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do not use $1, even if it is installed])])
weft_lack=
AS_IF([test "$with_$1" = no], [weft_lack="--without-$1 was given"],
      [test "${with_$1:-yes}" != yes],
      [AC_MSG_ERROR([--with-$1 takes no value; add the folder of its .pc file to PKG_CONFIG_PATH])],
      [PKG_CHECK_MODULES(UPPER, [$2], [], [weft_lack="pkg-config finds no $2 (Debian: $3)"])])
AS_IF([test -z "$weft_lack"], [AC_DEFINE([HAVE_]UPPER)],
      [test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 was given, but $weft_lack])])
AM_CONDITIONAL([HAVE_]UPPER, [test -z "$weft_lack"])
m4_foreach_w([COMPONENT], [$4], [WEFT_COMPONENT_LACKS(COMPONENT, [$weft_lack])])
m4_ifval([$5], [WEFT_FEATURE_LACKS([$5], [$weft_lack])])
m4_popdef([UPPER])
])

dnl WEFT_OPTIONAL_PART(NAME, FEATURE, [CHECK])
dnl Sets the conditional ENABLE_NAME, in capitals, unless --disable-NAME is given or CHECK sets
dnl weft_lack to a reason.
AC_DEFUN([WEFT_OPTIONAL_PART], [
AC_ARG_ENABLE([$1], [AS_HELP_STRING([--disable-$1], [leave out support for $2])])
weft_lack=
AS_IF([test "$enable_$1" = no], [weft_lack="--disable-$1 was given"], [$3])
AS_IF([test "$enable_$1" = yes && test -n "$weft_lack"],
      [AC_MSG_ERROR([--enable-$1 was given, but $weft_lack])])
AM_CONDITIONAL([ENABLE_]m4_toupper([$1]), [test -z "$weft_lack"])
WEFT_FEATURE_LACKS([$2], [$weft_lack])
])

dnl Sets FC and fills fortran-include/, or weft_lack. The bindings know gfortran's conventions, and older
dnl versions pass wrong descriptors to C.
AC_DEFUN([WEFT_CHECK_FORTRAN], [
AC_ARG_VAR([FC], [the Fortran compiler: gfortran 12 or later])
AC_ARG_VAR([FCFLAGS], [its flags])
: "${FCFLAGS=-g -O2}"
AC_CHECK_PROGS([FC], [gfortran])
AC_MSG_CHECKING([for gfortran 12 or later, with 4-byte integers])
cat >conftest.F90 <<END
#if !defined __GFORTRAN__ || __GNUC__ < 12
#error
#endif
integer, parameter :: checked = 1 / merge(1, 0, kind(0) == 4 .and. kind(0.0) == 4)
end
END
AS_IF([test -n "$FC" && $FC $FCFLAGS -fsyntax-only conftest.F90 >&AS_MESSAGE_LOG_FD 2>&1],
      [AC_MSG_RESULT([yes])
       # Clang needs this one header of gcc's, and cannot read the others.
       AS_MKDIR_P([fortran-include])
       ln -sf "$($FC -print-file-name=include/ISO_Fortran_binding.h)" fortran-include],
      [AC_MSG_RESULT([no])
       weft_lack="FC is no gfortran 12 or later with default kinds (Debian: gfortran)"])
rm -f conftest.F90
])

dnl Sets FLANG, or weft_lack. Before version 19, flang cannot pass an assumed-rank argument.
AC_DEFUN([WEFT_CHECK_FLANG], [
AC_ARG_VAR([FLANG], [a second Fortran compiler: LLVM's flang 19 or later])
AC_CHECK_PROGS([FLANG], [flang flang-new flang-new-19])
AC_MSG_CHECKING([for flang 19 or later])
cat >conftest.F90 <<END
#if __flang_major__ < 19
#error
#endif
end
END
AS_IF([test -n "$FLANG" && $FLANG -fsyntax-only conftest.F90 >&AS_MESSAGE_LOG_FD 2>&1],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       weft_lack="FLANG is no flang 19 or later (Debian: flang-19)"])
AM_COND_IF([ENABLE_FORTRAN], [], [weft_lack="it needs the support for Fortran"])
rm -f conftest.F90
])

dnl WEFT_COMPONENT_LACKS(FRAMEWORK/NAME, REASON) and WEFT_FEATURE_LACKS(FEATURE, REASON)
dnl Give the closing table the reason why something is left out. An empty reason means it is built.
AC_DEFUN([WEFT_COMPONENT_LACKS], [AS_TR_SH([weft_lack_$1])="$2"
])
AC_DEFUN([WEFT_FEATURE_LACKS], [weft_features="$weft_features$(weft_row "$1" "$2")$as_nl"
])

AC_DEFUN([WEFT_TABLE_INIT], [
weft_features=
weft_row() {
    if test -z "$[]2"; then weft_state=yes; else weft_state="no: $[]2"; fi
    printf '  %-22s %s\n' "$[]1" "$weft_state"
}
])

dnl Every folder components/FRAMEWORK/NAME has a row.
AC_DEFUN([WEFT_TABLE], [
{
    printf '\n%s will be installed in %s\n\nComponents\n' "$PACKAGE_STRING" "$prefix"
    for weft_folder in $(cd "$srcdir/components" && ls -d */*/ 2>/dev/null); do
        weft_component=${weft_folder%/}
        AS_VAR_COPY([weft_lack], [weft_lack_$(echo "$weft_component" | tr /- __)])
        weft_row "$weft_component" "$weft_lack"
    done
    printf '\nFeatures\n%s\n' "$weft_features"
} >&AS_MESSAGE_FD
])

dnl WEFT_RELATIVE_PATH(NAME, FROM, TO)
dnl Substitutes NAME with the way from one installed folder to another, such as ../lib. Installed
dnl files know only these, so that an installation can move.
AC_DEFUN([WEFT_RELATIVE_PATH], [
$1=$(
    test "$prefix" != NONE || prefix=$ac_default_prefix
    test "$exec_prefix" != NONE || exec_prefix=$prefix
    weft_from="$2" weft_to="$3"
    for weft_level in 1 2 3; do
        eval "weft_from=\"$weft_from\" weft_to=\"$weft_to\""
    done
    realpath --canonicalize-missing --no-symlinks --relative-to="$weft_from" "$weft_to"
) || AC_MSG_ERROR([Weft needs realpath from GNU coreutils])
AC_SUBST([$1])
])
