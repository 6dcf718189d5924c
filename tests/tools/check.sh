#!/bin/bash
# mpiexec --check, on small wrong programs that succeed without it.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

before_cases() {
    use_program wrong
}

at() {
    echo "at $(line_of wrong "$1")"
}

# check STATUS CASE WORDS...
check() {
    needs_source_lines
    [[ -e wrong ]] || use_program wrong
    expect_status "$1" mpiexec --timeout 30 --check -n 3 ./wrong "$2"
    expect_contains "$err" "${@:3}"
}

# finds CASE WORDS...
finds() {
    check 1 "$@"
    succeeds mpiexec --timeout 30 -n 3 ./wrong "$1"
}

test_the_order_of_collectives() {
    finds order "order of collectives: rank 0 calls MPI_Bcast $(at 'usual one')" \
        "rank 2 calls MPI_Allreduce $(at 'odd one')"
    finds missing "rank 0 calls MPI_Bcast $(at lone), but rank 1 calls MPI_Finalize"
}

test_what_only_other_mpis_tolerate() {
    finds no_type "MPI_Send $(at typeless) is not standard MPI: datatype is MPI_DATATYPE_NULL"
    finds sum_of_bytes "MPI_Accumulate $(at 'added bytes')" "MPI_SUM is not defined for MPI_BYTE"
    succeeds mpiexec --check --mca check_portability off -n 3 ./wrong sum_of_bytes
}

test_the_root_and_the_operator() {
    finds root "rank 0 gives root 0 in MPI_Bcast $(at root), but rank 1 gives root 1"
    finds op "rank 0 gives MPI_SUM in MPI_Iallreduce $(at op), but rank 1 gives MPI_MAX"
}

test_the_signatures_of_collectives() {
    finds signature "rank 0 gives 2 MPI_INT in MPI_Bcast $(at signature)" "1 expects 2 MPI_FLOAT"
    check 1 counts "rank 2 gives 1 MPI_INT in MPI_Gatherv $(at counts)" "rank 1 expects 2 MPI_INT"
    finds neighbours "rank 2 gives 1 MPI_FLOAT" "rank 0 expects 1 MPI_INT"
    finds two_groups "rank 1 of the remote group expects 1 MPI_FLOAT"
}

test_the_types_of_messages() {
    finds types "MPI_Irecv $(at floats) expects 4 MPI_FLOAT" \
        "rank 0 of MPI_COMM_WORLD sent 2 MPI_INT with tag 4, in MPI_Send $(at ints)"
    finds buffered_types "expects 1 MPI_DOUBLE" "sent 2 MPI_INT"
}

test_dependence_on_buffering() {
    finds buffering "rank 2: MPI_Send $(at 'head on') waits" "depends on buffering"
    finds hasty_root "MPI_Bcast $(at hasty) waits" "depends on buffering"
    succeeds mpiexec --check --mca check_buffering off -n 3 ./wrong buffering
}

test_buffers() {
    finds changed "rank 1 on" "changed while in flight: between MPI_Isend $(at 'in flight')" \
        "and MPI_Wait $(at landed)"
    finds overlap "overlap: that of MPI_Irecv $(at 'second receive')" "$(at 'first receive')"
    finds self_overlap "the datatype of the receive in MPI_Irecv $(at twice) overlaps itself"
}

test_what_is_left_at_the_end() {
    finds unreceived "rank 1 on" \
        "never received: rank 2 of MPI_COMM_WORLD sent 3 MPI_INT with tag 9, in MPI_Send $(at stray)"
    finds unfinished "rank 1 on" "request of MPI_Irecv $(at unfinished) is unfinished"
    finds claimed "the message that MPI_Mprobe $(at claimed) matched was never received"
}

test_leaks_are_one_note() {
    check 0 leaks "note: 1 communicator from MPI_Comm_dup $(at 'leaked comm') was never freed" \
        "note: 2 datatypes from MPI_Type_contiguous $(at 'leaked types') were"
    expect_equal "$(wc -l <<<"$err")" 2
}

test_a_correct_program_is_left_alone() {
    check 0 correct
    expect_equal "$(sort -u <<<"$out")/$err" "1 2 3/"
}

test_the_end_of_an_epoch_frees_the_buffer_of_a_request() {
    check 0 flushed
    expect_equal "$err" ''
}

test_ranks_without_the_check_can_take_part() {
    use_program wrong
    succeeds mpiexec --timeout 30 ./wrong correct : -env WEFT_MCA_check 1 ./wrong correct
    expect_equal "$(sort -u <<<"$out")/$err" "1 2 3/"
}

run_cases_at_once
