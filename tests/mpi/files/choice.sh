#!/bin/bash
# The choice of a component for each window and each file.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

program=$BUILD_TREE/tests/mpi/files/surroundings
export WEFT_MCA_component_path=$BUILD_TREE/components/.libs:$BUILD_TREE/tests/components/.libs
job=("$MPIEXEC" --timeout 60 -n 2)

test_window() {
    succeeds "${job[@]}" --explain "$program" window -
    expect_contains "$err" "osc: for a window of MPI_Win_create_dynamic, chose sm" "p2p was not needed"
    succeeds "${job[@]}" --explain --mca osc ^sm "$program" window -
    expect_contains "$err" "chose p2p" "sm is excluded"
    succeeds "${job[@]}" --explain --mca osc_p2p_priority 90 "$program" window -
    expect_contains "$err" "chose p2p (priority 90)"
    fails "${job[@]}" --mca osc ^sm,p2p "$program" window -
    expect_contains "$err" "no osc component can serve"
}

test_ranks_that_differ() {
    fails "$MPIEXEC" --timeout 60 -n 1 env WEFT_MCA_osc=p2p "$program" window - : \
        -n 1 "$program" window -
    expect_contains "$err" "give WEFT_MCA_osc one value"
}

test_file() {
    echo abc >data
    succeeds "${job[@]}" --explain "$program" read data
    expect_equal "$out" "a sm worked"
    expect_contains "$err" "sharedfp: for a file, chose sm" "fs: for a file, chose"
    fails "${job[@]}" --mca fs ^posix,nfs "$program" read data
    expect_contains "$err" "no fs component can serve a file" "not on Lustre or GPFS"
    succeeds "${job[@]}" --mca sharedfp ^sm "$program" read data
    expect_equal "$out" "a p2p worked"
    succeeds "${job[@]}" --mca sharedfp ^sm,p2p,window,lockedfile,racy "$program" read data
    expect_equal "$out" "a none failed"
    expect_contains "$err" '"data" has no shared file pointer'
}

test_stale_side_file() {
    export WEFT_MCA_sharedfp=lockedfile
    fails "${job[@]}" "$program" die data
    local stale
    stale=$(ls .weft-sharedfp-*)
    succeeds "${job[@]}" "$program" read data
    expect_equal "$out" "k lockedfile worked"
    expect_equal "$(ls .weft-sharedfp-*)" "$stale"
}

test_contract_catches_a_race() {
    fails "${job[@]}" --mca sharedfp racy "$BUILD_TREE/tests/contract/sharedfp" racy
    expect_contains "$err" 'sharedfp/racy breaks the rule "fetch_and_add'
}

run_cases
