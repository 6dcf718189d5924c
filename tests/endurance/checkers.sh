#!/bin/bash
# Correct programs get no report from valgrind or AddressSanitizer, with no suppression file.
# shellcheck source=../tools/common.sh
source "$SOURCE_TREE/tests/tools/common.sh"

programs=(mpi/messages/stress mpi/collectives/corners mpi/objects/sessions mpi/windows/accesses
    mpi/files/views endurance/soak)

# build SOURCE [FLAG]...
build() {
    unset WEFT_MCA_mpi_initial_errhandler
    [[ $1 != */sessions ]] || export WEFT_MCA_mpi_initial_errhandler=mpi_errors_return
    mpicc -g -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "${@:2}" "$SOURCE_TREE/tests/$1.c" -o program
}

test_valgrind() {
    need valgrind
    local valgrind=(valgrind --quiet --leak-check=full --error-exitcode=9)
    for program in "${programs[@]}" endurance/unwritten; do
        build "$program" -O1
        succeeds mpiexec -n 2 "${valgrind[@]}" ./program
        expect_lacks "$err" ==
    done
    succeeds mpiexec -n 2 --mca btl self,tcp --mca osc p2p "${valgrind[@]}" ./program
}

test_address_sanitizer() {
    for program in "${programs[@]}" endurance/unwritten; do
        build "$program" -fsanitize=address
        succeeds mpiexec -n 3 ./program
        expect_lacks "$err" Sanitizer
    done
}

run_cases
