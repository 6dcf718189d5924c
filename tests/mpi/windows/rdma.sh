#!/bin/bash
# osc/rdma, and the btls' one-sided operations, over software providers on loopback. The long cases
# run them over verbs, in an emulated machine.
# shellcheck source=../../multinode/network.sh disable=SC2154
source "$SOURCE_TREE/tests/multinode/network.sh"

program=$BUILD_TREE/tests/mpi/windows/rdma
export WEFT_MCA_component_path=$BUILD_TREE/components/.libs

# over BTL ARGUMENT-OF-MPIEXEC...
over() {
    need_component "btl/$1"
    succeeds mpiexec --timeout "${TEST_SECONDS:-120}" -n "${ranks:-3}" --mca btl "self,$1" \
        --mca osc rdma --mca osc_base_verbose 1 "${@:2}"
}

# expect_windows COUNT PATTERN: so many times has a rank logged this use of the network.
expect_windows() {
    expect_equal "$(grep -cE "has used the network for $2" <<<"$err" || true)" "$1"
}

# works_over BTL with|without: whether it has atomics.
works_over() {
    over "$1" "$BUILD_TREE/tests/contract/btl_rma" "$1"
    expect_contains "$out" "$2 atomics" "ok atomics of all"
    over "$1" "$program" transfers
    expect_windows 6 "6 puts, 1 gets and 0 atomics"
    expect_equal "$out" "" # UCX prints its warnings there
    over "$1" "$program" atomics
    expect_windows 3 "0 puts, 0 gets and $([[ $2 == with ]] && echo '[1-9]' || echo 0)"
}

# keeps_the_osc_contract BTL [OPERATIONS]
keeps_the_osc_contract() {
    over "$1" "$BUILD_TREE/tests/contract/osc" rdma "${2:-60}"
    expect_windows $((3 * ${ranks:-3})) "[1-9][0-9]* puts, [1-9][0-9]* gets" # all but the dynamic one
}

test_libfabric_tcp() {
    export FI_PROVIDER=tcp
    works_over ofi without
    keeps_the_osc_contract ofi
}

test_libfabric_shm() {
    FI_PROVIDER=shm works_over ofi with
}

test_ucx_tcp() {
    export UCX_TLS=tcp
    works_over ucx with
    keeps_the_osc_contract ucx
}

test_ucx_shared_memory() {
    works_over ucx with
}

# Messages take btl/sm here, and atomics must still all take the network.
test_neighbours_on_a_node() {
    over ucx --mca btl self,sm,ucx "$program" atomics
    expect_windows 3 "0 puts, 0 gets and [1-9]"
    over ucx --mca btl self,sm,ucx "$program" transfers
    expect_windows 9 "0 puts, 0 gets"
}

test_it_is_chosen_for_hardware_or_by_name() {
    need_component btl/ofi
    FI_PROVIDER=tcp succeeds mpiexec -n 3 --explain --mca btl self,ofi --mca osc ^sm "$program" atomics
    expect_contains "$err" "chose p2p" "rdma declined: the network emulates RDMA in software"
    succeeds mpiexec -n 3 --explain --mca osc ^sm "$program" atomics
    expect_contains "$err" "chose p2p" "rdma declined: no open btl has RDMA"
    local name
    for name in rdma ucx; do
        OMPI_MCA_osc=$name succeeds mpiexec -n 3 --explain "$program" atomics
        expect_contains "$err" "chose rdma"
    done
}

test_no_table_by_rank_between_nodes() {
    need mpiexec.hydra ip
    unshare -rn true || skip "this user cannot make a network namespace"
    local osc
    for osc in p2p rdma; do
        WEFT_MCA_osc=$osc succeeds unshare -rn sh -c 'ip link set lo up && exec "$@"' - timeout 60 \
            mpiexec.hydra -launcher fork -localhost 127.0.0.1 -hosts ash:2,elm:2 -n 4 \
            "$program" two_nodes
    done
}

passes_the_mpi_tests() {
    over "$1" "${program%/*}/accesses"
    ranks=4 over "$1" "${program%/*}/lock_all"
    over "$1" "${program%/*}/objects"
}

long_test_software_providers() {
    FI_PROVIDER=tcp passes_the_mpi_tests ofi
    UCX_TLS=tcp passes_the_mpi_tests ucx
}

# over_verbs BTL with|without SETTING...
over_verbs() {
    need_component "btl/$1"
    local functions
    functions=$(declare -f)
    mkdir inside
    GUEST_SECONDS=1200 run "$SOURCE_TREE/tests/harness/guest" env "${@:3}" program="$program" \
        HOME="$PWD/inside" TEST_SECONDS=400 TEST_RULE_SECONDS=300 bash -c "
        set -e; $functions
        works_over $1 $2
        over $1 \$program stopped
        expect_windows 1 '1 puts, 1 gets'
        ranks=2 keeps_the_osc_contract $1 8"
    ((status != 77)) || skip "$out$err"
    expect_equal "$status" 0
}

long_test_libfabric_verbs() {
    over_verbs ofi without FI_PROVIDER=verbs FI_UNIVERSE_SIZE=8
}

long_test_ucx_verbs() {
    over_verbs ucx with UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_IB_GID_INDEX=0
}

run_cases
