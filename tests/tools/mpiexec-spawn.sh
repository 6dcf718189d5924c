#!/bin/bash
# Which jobs a spawned process's failure ends.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

before_cases() {
    use_program spawner
}

# parent_survives STATUS MODE MESSAGE
parent_survives() {
    use_program spawner
    expect_status "$1" mpiexec -n 2 ./spawner "$2" 2
    expect_contains "$out" "the parent lives"
    expect_contains "$err" "rank 0 of job 2" "$3"
}

test_a_disconnected_child_that_aborts_spares_its_parent() {
    parent_survives 7 abort MPI_Abort
}

test_a_disconnected_child_that_is_killed_spares_its_parent() {
    parent_survives 137 kill "signal 9"
}

test_a_disconnected_child_that_exits_spares_its_parent() {
    parent_survives 7 exit "without finalizing"
}

test_a_disconnected_child_spares_a_singleton() {
    use_program spawner
    succeeds ./spawner kill 2
    expect_contains "$out" "the parent lives"
}

test_a_connected_child_ends_its_parent() {
    use_program spawner
    expect_status 7 mpiexec -n 2 ./spawner connected-abort 2
    expect_lacks "$out" "the parent lives"
}

test_children_use_the_network_when_shared_memory_is_full() {
    use_program spawner
    ulimit -f 4096
    succeeds mpiexec -n 1 ./spawner place 1
    expect_contains "$out" "the parent lives"
}

test_the_universe_is_the_slots_that_were_given() {
    use_program spawner
    succeeds mpiexec -H localhost:37 -n 1 ./spawner place 1
    expect_contains "$out" "universe 37:"
}

run_cases_at_once
