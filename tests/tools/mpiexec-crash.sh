#!/bin/bash
# A crash's stack, and MPI_Abort where it is hardest.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

job=(mpiexec --timeout 30 -n 3)

before_cases() {
    use_program fatal
}

needs_our_handler() {
    needs_source_lines
    [[ $BUILD_CC != *-fsanitize=* ]] || skip "a sanitizer has its own handler"
    use_program fatal
    ulimit -c 0 -s 1024
}

test_a_crash_shows_its_stack() {
    needs_our_handler
    expect_status 139 "${job[@]}" ./fatal store
    expect_contains "$err" "rank 2 on $HOSTNAME: crashed with signal 11" "killed by signal 11" \
        "#0 store at $(line_of fatal store)" "#1 fail at $(line_of fatal call)" "#2 main at fatal.c"
    expect_status 134 "${job[@]}" ./fatal assertion
    expect_contains "$err" " fail at $(line_of fatal assertion)"
}

test_a_thread_an_overflow_and_a_singleton_show_theirs() {
    needs_our_handler
    expect_status 139 "${job[@]}" ./fatal thread
    expect_contains "$err" "#0 store at $(line_of fatal store)"
    expect_status 139 "${job[@]}" ./fatal overflow
    expect_contains "$err" "#39 recurse at fatal.c"
    expect_status 139 ./fatal store
    expect_contains "$err" "#0 store at $(line_of fatal store)"
}

test_a_call_through_a_null_pointer_shows_its_caller() {
    needs_our_handler
    [[ $HOSTTYPE == x86_64 ]] || skip "this needs x86-64"
    expect_status 139 "${job[@]}" ./fatal null
    expect_contains "$err" "#0 fail at $(line_of fatal null)" "#1 main"
}

test_a_sanitizer_keeps_its_handler() {
    needs_our_handler
    mpicc -g -pthread -fsanitize=address -o checked "$SOURCE_TREE/tests/tools/fixtures/fatal.c" ||
        skip "there is no AddressSanitizer"
    fails "${job[@]}" ./checked store
    expect_contains "$err" "AddressSanitizer: SEGV"
    expect_lacks "$err" "crashed with"
}

test_the_program_s_handler_may_abort_inside_an_mpi_call() {
    local when
    use_program fatal
    for when in early late; do
        expect_status 51 "${job[@]}" ./fatal in_mpi "$when"
        expect_equal "$err" "weft: rank 2 on $HOSTNAME: MPI_Abort was called with code 51"
    done
}

test_an_abort_does_not_wait_for_a_blocked_stdout() {
    use_program fatal
    expect_status 42 "${job[@]}" ./fatal blocked
}

test_no_peer_s_error_comes_before_its_cause() {
    use_program fatal
    for _ in {1..20}; do
        expect_status 42 "${job[@]}" --mca btl self,tcp ./fatal abort
        expect_status 137 "${job[@]}" --mca btl self,tcp ./fatal kill
    done
}

test_hydra_gives_the_abort_s_code() {
    need mpiexec.hydra
    use_program fatal
    for _ in {1..10}; do
        WEFT_MCA_btl=self,tcp expect_status 42 \
            timeout 30 mpiexec.hydra -hosts 127.0.0.1 -localhost 127.0.0.1 -n 3 ./fatal abort
    done
}

run_cases_at_once
