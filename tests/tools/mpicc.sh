#!/bin/bash
# The compiler wrappers, the pkg-config files, and build systems that use them.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

copy_sources() {
    cp "$SOURCE_TREE/examples/pi.c" pi.c
    cp pi.c pi.cpp
}

test_c_and_cxx_compile_and_link_without_warnings() {
    copy_sources
    succeeds mpicc -std=c99 -Wall -Wextra -Wpedantic -Werror -c pi.c
    succeeds mpicc pi.o
    finds_pi mpiexec -n 2 ./a.out
    need g++
    succeeds mpic++ -Wall -Wextra -Wpedantic -Werror -o pi pi.cpp
    finds_pi ./pi
}

test_queries() {
    local lib include
    lib=$(realpath "$STAGE_LIB") include=$(mpicc --showme:incdirs)
    [[ -f $include/mpi.h && $include == "$(realpath "$STAGE")"/* ]]
    local link="-L$lib -Wl,-rpath,$lib -lmpi_abi"
    export WEFT_CC="my cc" OMPI_CC=other OMPI_CXX=mycxx
    expect_equal "$(mpicc -show)" "my cc -I$include $link"
    expect_equal "$(mpicxx x.cpp --showme -lm)" "mycxx -I$include x.cpp -lm $link"
    expect_equal "$(mpicc -show -c x.c)" "my cc -I$include -c x.c"
    expect_equal "$(mpicc -compile_info)" "my cc -I$include"
    expect_equal "$(mpicc -showme:compile)" "-I$include"
    expect_equal "$(mpicc --showme:link)" "$link"
    expect_equal "$(mpicc --showme:libdirs)" "$lib"
    expect_equal "$(mpicc --showme:libs)" mpi_abi
    expect_equal "$(mpicc --showme:command)" "my cc"
    expect_contains "$(mpicxx --showme:version)" "$(weft-info --version)" C++
    expect_status 2 mpicc --showme:everything
    expect_contains "$err" "no --showme:everything"
}

test_arguments_stay_as_they_are() {
    # shellcheck disable=SC2016 # none of this may be expanded
    local arguments=('-DA="x y"' '$(touch harm)' '`touch harm`' '*' '' 'a\b' "it's" '-I a b')
    export WEFT_CC='printf [%s]'
    succeeds mpicc -c "${arguments[@]}"
    expect_contains "$out" "$(printf '[%s]' -c "${arguments[@]}")"
    expect_equal "$(WEFT_CC=show mpicc -show -c "${arguments[@]}" |
        bash -c 'show() { printf "[%s]" "$@"; }; eval "$(cat)"')" "$out"
    [[ ! -e harm ]]
}

test_the_compilers_status_and_queries_pass_through() {
    succeeds mpicc -v
    WEFT_CC=false expect_status 1 mpicc x.c
    WEFT_CC=no-such-compiler expect_status 127 mpicc x.c
    expect_contains "$err" "no-such-compiler is not installed" WEFT_CC
}

test_an_installation_works_from_an_awkward_place_and_through_a_link() {
    copy_sources
    cp -a "$STAGE" 'a b,c'
    local bin="$PWD/a b,c${STAGE_BIN#"$STAGE"}"
    ln -s "$bin/mpicc" linked
    succeeds ./linked pi.c
    WEFT_MCA_btl_base_verbose=10 finds_pi "$bin/mpirun" -n 2 ./a.out
    expect_contains "$err" "btl/sm: loaded from $PWD/a b,c/"
}

test_no_installed_file_knows_the_prefix_or_the_build() {
    local file library
    while read -r file; do
        run readelf -d "$file"
        # A component may know where the library that it loads was found.
        for library in pmix ucx libfabric; do
            out=${out/":$(pkg-config --variable=libdir $library || echo none)]"/]}
        done
        grep -E 'R(UN)?PATH.*(\[|:)/' <<<"$out" && fail "$file has an absolute run path"
    done < <(find "$STAGE" -type f \( -name '*.so*' -o -executable \))
    expect_no_output find "$STAGE" -name '*.la' -o -lname '/*'
}

test_pkg_config() {
    local flags
    copy_sources
    read -ra flags < <(pkg-config --cflags --libs weft)
    succeeds cc pi.c "${flags[@]}"
    finds_pi ./a.out
}

test_every_program_has_help_and_a_manual_page() {
    need man
    local program
    for program in "$STAGE_BIN"/*; do
        succeeds "$program" --help
        expect_contains "${out,,}" usage
        MANPATH=$STAGE_MAN succeeds man --warnings "${program##*/}"
        expect_contains "$out" "${program##*/}"
        expect_equal "$err" ""
    done
}

# cmake_finds_weft PATH-FOR-CMAKE [OPTION]...
cmake_finds_weft() {
    need cmake g++
    copy_sources
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(pi C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(pi_c pi.c)
target_link_libraries(pi_c MPI::MPI_C)
add_executable(pi_cxx pi.cpp)
target_link_libraries(pi_cxx MPI::MPI_CXX)
enable_testing()
add_test(NAME pi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:pi_c>)
END
    PATH=$1 succeeds cmake -B build "${@:2}"
    succeeds cmake --build build
    finds_pi ctest --test-dir build --verbose
    expect_contains "$out" "rank 1 of 2"
    WEFT_MCA_explain=1 finds_pi build/pi_cxx
    expect_contains "$err" "weft: boot"
}

long_test_cmake_by_mpi_home() {
    cp -a "$STAGE" 'with blank'
    cmake_finds_weft "${PATH#*:}" "-DMPI_HOME=$PWD/with blank${STAGE_BIN#"$STAGE"}/.."
}

run_cases
