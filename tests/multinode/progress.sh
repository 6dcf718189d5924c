#!/bin/bash
# The progress thread on each network library, and what users see of it.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

# Uninitialised memory must not disturb the count of pending work.
export MALLOC_PERTURB_=254

job=(mpiexec --timeout 120 -n 2)

before_cases() {
    local name
    for name in overlap stress; do
        mpicc -pthread -D_GNU_SOURCE -I"$SOURCE_TREE/tests" -o "$scratch/$name" \
            "$SOURCE_TREE/tests/mpi/messages/$name.c"
    done
}

# overlaps COMPONENT MPIEXEC-OPTION...
overlaps() {
    need_component "$1"
    succeeds "${job[@]}" --mca osc p2p --mca coll p2p "${@:2}" "$scratch/overlap"
    succeeds "${job[@]}" "${@:2}" "$scratch/overlap" first
    succeeds "${job[@]}" "${@:2}" "$scratch/stress" 40 1
}

test_tcp() {
    overlaps btl/tcp --mca btl self,tcp
}

test_ofi() {
    FI_PROVIDER=tcp overlaps btl/ofi --mca btl self,ofi
}

test_ofi_without_a_descriptor() {
    FI_PROVIDER=shm overlaps btl/ofi --mca btl self,ofi
}

test_btl_ucx() {
    UCX_TLS=tcp overlaps btl/ucx --mca btl self,ucx
}

test_pml_ucx() {
    overlaps pml/ucx --mca pml ucx
    UCX_TLS=tcp,self overlaps pml/ucx --mca pml ucx
}

test_it_can_be_switched_off() {
    expect_status 124 mpiexec --timeout 2 -n 2 --mca progress_thread off "$scratch/overlap"
}

test_the_profile_shows_its_work() {
    succeeds "${job[@]}" --profile "$scratch/overlap"
    expect_contains "$err" "progress thread: worked for"
}

run_cases_at_once
