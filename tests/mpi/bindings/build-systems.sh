#!/bin/bash
# Build systems find Weft as they find any MPI.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

languages=(C CXX)
[[ ! -e $STAGE_BIN/mpifort ]] || languages+=(Fortran)
declare -A sources=([C]=main.c [CXX]=main.cpp [Fortran]=main.f90)

write_sources() {
    cat >main.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return puts(version) < 0;
}
END
    cp main.c main.cpp
    cat >main.f90 <<'END'
use mpi_f08
character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
call MPI_Get_library_version(version, length)
print '(a)', version(:length)
end
END
}

expect_weft_in() {
    local language
    for language in "${languages[@]}"; do
        succeeds "$1/$language"
        expect_contains "$out" Weft
    done
}

# with_cmake SETTING...: for env.
with_cmake() {
    local language
    need cmake c++
    write_sources
    {
        echo "cmake_minimum_required(VERSION 3.13)"
        echo "project(trial ${languages[*]})"
        echo "find_package(MPI 5.0 REQUIRED)"
        # shellcheck disable=SC2016
        echo 'message("${MPIEXEC_EXECUTABLE} ${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F08_MODULE}")'
        for language in "${languages[@]}"; do
            echo "add_executable($language ${sources[$language]})"
            echo "target_link_libraries($language MPI::MPI_$language)"
        done
    } >CMakeLists.txt
    succeeds env CC="$BUILD_CC" CXX="$BUILD_CXX" FC="$BUILD_FC" "$@" cmake -B build
    expect_contains "$err" "$STAGE_BIN/mpiexec ${languages[2]:+TRUE TRUE}"
    succeeds cmake --build build
    expect_weft_in build
}

test_cmake_with_mpi_home() {
    with_cmake PATH="${PATH#"$STAGE_BIN":}" MPI_HOME="${STAGE_BIN%/*}"
}

long_test_cmake_with_the_path() {
    with_cmake PATH="$PATH"
}

long_test_meson() {
    local language name
    need meson c++
    write_sources
    echo "project('trial')" >meson.build
    for language in "${languages[@]}"; do
        name=${language/CXX/cpp} name=${name,,}
        echo "add_languages('$name')"
        echo "executable('$language', '${sources[$language]}',"
        echo "           dependencies: dependency('mpi', language: '$name', method: 'config-tool'))"
    done >>meson.build
    succeeds meson setup build
    succeeds meson compile -C build
    expect_weft_in build
}

long_test_autoconf() {
    need autoconf
    write_sources
    cat >configure.ac <<'END'
AC_INIT([trial], [1])
AC_PROG_CC
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no header])])
AC_CHECK_FUNC([MPI_Session_init], [], [AC_MSG_ERROR([no function])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
END
    printf 'CC = @CC@\nmain:\n' >Makefile.in
    succeeds autoconf
    succeeds ./configure CC=mpicc
    succeeds make
    succeeds ./main
    expect_contains "$out" Weft
}

run_cases
