#!/bin/bash
# Correct programs get no report from valgrind or AddressSanitizer, with no suppression file.
# shellcheck source=../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

# Each is a source, its arguments after a colon, and mpiexec's options after another.
programs=('mpi/messages/stress:40 1' mpi/collectives/corners mpi/windows/accesses mpi/files/views:20
    'mpi/objects/sessions::-n 3 --mca mpi_initial_errhandler mpi_errors_return' mpi/endurance/soak:1
    sanitizers/unwritten)

# Makes ./program, and sets `arguments` and `options`: build PROGRAM RANKS [FLAG]...
build() {
    local source
    IFS=: read -r source arguments options <<<"$1"
    : "${options:=-n $2}"
    mpicc -g -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "${@:3}" "$SOURCE_TREE/tests/$source.c" -o program
}

# shellcheck disable=SC2086 # several words
test_valgrind() {
    need valgrind
    local valgrind=(valgrind --quiet --leak-check=full --error-exitcode=9)
    for program in "${programs[@]}"; do
        build "$program" 2 -O1
        succeeds mpiexec $options "${valgrind[@]}" ./program $arguments
        expect_lacks "$err" ==
    done
    succeeds mpiexec -n 2 --mca btl self,tcp --mca osc p2p "${valgrind[@]}" ./program
}

# shellcheck disable=SC2086 # several words
test_address_sanitizer() {
    for program in "${programs[@]}"; do
        build "$program" 3 -fsanitize=address
        succeeds mpiexec $options ./program $arguments
        expect_lacks "$err" Sanitizer
    done
}

run_cases
