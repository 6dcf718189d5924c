#!/bin/bash
# The components over libfabric and UCX, on one host, where they use loopback alone.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

job=(mpiexec --timeout 60 -n 2)

keeps_the_contract() {
    succeeds weft-check "$@"
    expect_contains "$out" "keeps the contract"
}

# ofi_keeps_the_contract PROVIDER FORMAT [FORMAT-IN-USE]
ofi_keeps_the_contract() {
    need_component btl/ofi
    FI_PROVIDER=$1 keeps_the_contract btl ofi --mca btl_ofi_cq_format "$2" --mca btl_base_verbose 1
    expect_contains "$err" "provider $1" "completion format ${3:-$2},"
}

test_ofi_completion_formats() {
    ofi_keeps_the_contract tcp smallest context
    ofi_keeps_the_contract tcp msg
    ofi_keeps_the_contract tcp data
    ofi_keeps_the_contract tcp tagged
}

test_ofi_providers() {
    ofi_keeps_the_contract shm context
    ofi_keeps_the_contract sockets context
}

long_test_ofi_providers_with_each_format() {
    local provider format
    for provider in tcp shm sockets; do
        for format in context msg data tagged; do
            ofi_keeps_the_contract $provider $format
        done
        FI_PROVIDER=$provider keeps_the_contract pml match --mca btl self,ofi
    done
}

test_matching_over_ofi() {
    need_component btl/ofi
    FI_PROVIDER=tcp keeps_the_contract pml match --mca btl self,ofi
}

test_pml_ofi() {
    need_component pml/ofi
    use_program buffers
    FI_PROVIDER=tcp keeps_the_contract pml ofi
    FI_PROVIDER=tcp succeeds "${job[@]}" --explain --mca pml cm --mca mtl ofi ./buffers truncated_ssend
    expect_contains "$err" "pml: chose ofi"
}

test_pml_ofi_on_a_newer_library() {
    need_component pml/ofi
    [[ ${NEWER_LIBRARIES:-} ]] || skip "NEWER_LIBRARIES is not set"
    LD_LIBRARY_PATH=$NEWER_LIBRARIES FI_PROVIDER=tcp keeps_the_contract pml ofi
    LD_LIBRARY_PATH=$NEWER_LIBRARIES FI_PROVIDER='tcp;ofi_rxm' keeps_the_contract pml ofi
}

test_pml_ofi_refuses_unsafe_providers() {
    need_component pml/ofi
    use_program peers
    FI_PROVIDER=sockets fails "${job[@]}" --mca pml ofi ./peers meet
    expect_contains "$err" "the provider sockets stops receiving behind unexpected messages"
    FI_PROVIDER=shm fails "${job[@]}" --mca pml ofi ./peers meet
    expect_contains "$err" "the provider shm mishandles truncated messages"
}

# over_mock succeeds|fails BEHAVIOUR CASE...
over_mock() {
    use_mock_fabric
    use_program buffers
    MOCK_FABRIC=$2 "$1" "${job[@]}" --mca btl self,ofi ./buffers "${@:3}"
}

test_pml_ofi_fits_a_narrow_tag() {
    WEFT_MCA_pml=ofi over_mock succeeds narrow_tags truncated_ssend largest_tag
    expect_equal "$out" 65535
}

test_ofi_arms_after_its_last_read() {
    over_mock succeeds disarms paused
}

test_ofi_polls_through_a_transfer_where_it_cannot_sleep() {
    over_mock succeeds slow_reads long_send
}

test_ofi_ends_the_job_if_it_cannot_receive() {
    over_mock fails recv_refused one_pause
    expect_contains "$err" "has failed to receive: Input/output error"
    WEFT_MCA_btl_ofi_cq_format=msg over_mock fails recv_error one_pause
    expect_contains "$err" "has failed to receive: Input/output error"
}

test_ofi_goes_on_when_registration_fails() {
    over_mock succeeds few_regions read_only flood
}

test_ofi_holds_little_memory_in_a_flood() {
    need_component btl/ofi
    use_program buffers
    FI_PROVIDER=tcp succeeds "${job[@]}" --mca btl self,ofi ./buffers flood
}

test_btl_ucx() {
    need_component btl/ucx
    keeps_the_contract btl ucx
    UCX_TLS=tcp keeps_the_contract btl ucx
    keeps_the_contract pml match --mca btl self,ucx
}

test_pml_ucx() {
    need_component pml/ucx
    keeps_the_contract pml ucx
    UCX_TLS=tcp,self keeps_the_contract pml ucx
}

test_ranks_that_prefer_different_transports() {
    need_component btl/ucx
    use_program peers
    succeeds mpiexec --timeout 60 --mca btl self,ucx,tcp -n 1 ./peers compare_signal_actions : \
        -n 1 --env WEFT_MCA_btl_tcp_priority 35 ./peers compare_signal_actions
}

test_peer_that_ucx_cannot_reach() {
    need_component pml/ucx
    use_program peers
    fails mpiexec --timeout 60 --mca pml ucx -n 1 env UCX_TLS=self,tcp ./peers meet : \
        -n 1 env UCX_TLS=self,sm ./peers meet
    expect_contains "$err" "MPI_Barrier: UCX cannot reach rank"
}

test_unknown_provider() {
    need_component btl/ofi
    use_program peers
    FI_PROVIDER=none_such fails mpiexec -n 2 --mca btl self,ofi ./peers meet
    expect_contains "$err" 'no provider of reliable datagrams for FI_PROVIDER "none_such"'
}

# keeps_to_itself MPIEXEC-OPTION...
keeps_to_itself() {
    need ss
    succeeds mpiexec --timeout 60 -n 2 "$@" ./peers compare_signal_actions
    expect_equal "$out$err" ""
    rm -f out first second
    start mpiexec --timeout 60 -n 2 "$@" ./peers wait_for_files
    eventually has_lines 2 out
    listeners_of 0 >listeners
    expect_no_match -vE '^(127\.0\.0\.1|\[::1\]):' listeners
    touch first second
    finish
    expect_equal "$status:$err" 0:
}

test_ofi_keeps_to_loopback_and_leaves_signals_alone() {
    need_component btl/ofi
    use_program peers
    keeps_to_itself --mca btl self,ofi
    FI_PROVIDER=shm keeps_to_itself --mca btl self,ofi
}

test_ucx_keeps_to_loopback_and_leaves_signals_alone() {
    need_component pml/ucx
    use_program peers
    keeps_to_itself --mca pml ucx
}

test_one_node_loads_no_library_unasked() {
    use_program peers
    start mpiexec --timeout 60 -n 2 ./peers wait_for_files
    touch first
    eventually has_lines 4 out
    expect_no_match -E 'lib(fabric|ucp|pmix)\.so' "/proc/$(process_of 0)/maps"
    touch second
    finish
    expect_equal "$status" 0
}

run_cases
