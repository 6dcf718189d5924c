#!/bin/bash
# Dynamic processes from a program that no launcher started.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

test_a_singleton_spawns_connects_and_publishes() {
    succeeds mpicc -D_GNU_SOURCE -pthread "$SOURCE_TREE/tests/mpi/objects/processes.c" -o program
    succeeds timeout 100 ./program
    expect_equal "$err" ""
}

run_cases
