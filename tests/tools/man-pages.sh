#!/bin/bash
# The man pages of MPI's functions agree with the library.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

pages=$STAGE_MAN/man3

# The page that `man NAME` shows.
page_of() {
    local request target
    read -r request target <"$pages/$1.3"
    [[ $request == .so ]] && echo "$STAGE_MAN/$target" || echo "$pages/$1.3"
}

# section TITLE PAGE...: without requests and changes of font.
section() {
    sed -En "/^\.SH $1/,/^\.SH/ { s/^\.B //; /^\./d; s/\\\\(f.|%)//g; p }" "${@:2}"
}

test_every_function_has_a_page_that_declares_it() {
    nm -DP --defined-only "$STAGE_LIB/libmpi_abi.so" | grep -oE '^MPIX?_\w+ [TW]' | cut -d' ' -f1 |
        sort >functions
    (($(wc -l <functions) >= 664))
    expect_no_output comm -23 functions <(basename -s .3 "$pages"/* | sort)
    section SYNOPSIS "$pages"/* | grep -oP '^\w+ \KMPIX?_\w+(?=\()' | sort -u >declared
    expect_no_output comm -23 functions declared
    expect_contains "$(section SYNOPSIS "$(page_of MPI_Igatherv_c)")" "int MPI_Igatherv_c("
}

test_the_c_declarations_agree_with_mpi_h() {
    section SYNOPSIS "$pages"/* | grep -vE '^subroutine' >declarations.c
    succeeds mpicc -std=c11 -Werror -fsyntax-only declarations.c
}

test_the_fortran_declarations_compile() {
    need "$STAGE_BIN/mpifort"
    {
        echo 'use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Request, MPI_Status, MPI_COUNT_KIND'
        echo interface
        section FORTRAN "$(page_of MPI_Recv)" | awk '/^subroutine/ { sub(/MPI_/, "m" ++count) }
            /^subroutine/ && count > 1 { print "end" } { print } /ierror\)$/ { print "import" }'
        printf '%s\n' end 'end interface' end
    } >interfaces.f90
    expect_contains "$(<interfaces.f90)" 'type(MPI_Status) :: status' 'status(MPI_STATUS_SIZE)'
    sed -i '1s/$/, MPI_STATUS_SIZE/' interfaces.f90
    succeeds mpifort -fsyntax-only interfaces.f90
}

test_the_pages_use_only_names_that_exist() {
    local headers parameter
    headers=$(mpicc --showme:incdirs)
    sed -E 's/\\f.//g' "$pages"/* | grep -oE '\<MPI_\w+' | sort -u >used
    grep -ohE '\<MPI_\w+' "$headers/mpi.h" "$SOURCE_TREE"/bindings/fortran/*.{in,part} | sort -u >known
    expect_no_output comm -23 used known
    succeeds weft-info
    grep -ohP 'parameter \\%\\fB\K\w+' <(cat "$pages"/* | tr '\n' ' ') >parameters
    [[ -s parameters ]]
    while read -r parameter; do
        expect_contains "$out" " $parameter "
    done <parameters
}

test_a_page_lists_the_classes_that_its_function_gives() {
    local function class
    succeeds mpicc -o errors "$SOURCE_TREE/tests/tools/fixtures/errors.c"
    succeeds mpiexec -n 1 ./errors
    while read -r function class; do
        class=${class%%:*}
        [[ $class == MPI_ERR_* ]] || fail "$function gave '$class'"
        section ERRORS "$(page_of "$function")" | grep -qx "$class" || fail "$function lacks $class"
    done <<<"$out"
}

test_groff_formats_them_without_a_warning() {
    need groff
    grep -L '^\.so' "$pages"/* >whole
    succeeds xargs -a whole groff -man -ww -z -Tutf8
    expect_equal "$err" ""
}

run_cases
