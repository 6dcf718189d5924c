#!/bin/bash
# Each transport between two hosts, with two ranks on each, under Hydra.
# shellcheck source=two-hosts.sh
source "$SOURCE_TREE/tests/multinode/two-hosts.sh"

hydra=(mpiexec --launcher mpiexec.hydra)
launch=("${hydra[@]}" -H "ash:2,elm:2")

# use FRAMEWORK NAME
use() {
    need mpiexec.hydra
    need_component "$1/$2"
    make_hosts
    case $1 in
    btl) export WEFT_MCA_btl=self,sm,$2 ;;
    pml) export WEFT_MCA_pml=$2 ;;
    esac
}

# reports_a_death CASE TEXT...
reports_a_death() {
    start_job 2 "${hydra[@]}" -H ash,elm "${hiding_deaths[@]}" ./peers "$1"
    kill -KILL "$(process_of 1)"
    expect_end "rank 1 on elm" MPI_ERR_PROC_ABORTED "${@:2}"
}

waits_for_an_absent_peer() {
    succeeds on ash timeout 60 "${hydra[@]}" -H ash,elm ./peers stay_away
}

test_tcp() {
    use btl tcp
    passes_the_mpi_tests
    WEFT_MCA_coll_base_attach_after=0 passes mpi/collectives/failure
    succeeds on ash timeout 60 "${launch[@]}" ./peers spawn_one
    WEFT_MCA_btl_tcp_timeout=2 waits_for_an_absent_peer
    reports_a_death listen_for_ever 192.0.2.2
}

test_ofi_over_tcp() {
    use btl ofi
    export FI_PROVIDER=tcp
    passes_the_mpi_tests
    waits_for_an_absent_peer
}

test_ofi_over_sockets() {
    use btl ofi
    export FI_PROVIDER=sockets
    passes_the_mpi_tests
    waits_for_an_absent_peer
    reports_a_death talk_for_ever "provider sockets" 192.0.2.2
}

test_ofi_over_shm_says_that_it_stays_on_its_node() {
    use btl ofi
    FI_PROVIDER=shm fails on ash timeout 60 "${launch[@]}" ./peers greet
    expect_contains "$err" "the provider shm on shm reaches no other node"
}

test_btl_ucx() {
    use btl ucx
    passes_the_mpi_tests
    waits_for_an_absent_peer
    reports_a_death listen_for_ever UCX
}

test_pml_ucx() {
    use pml ucx
    passes_the_mpi_tests
    waits_for_an_absent_peer
    reports_a_death listen_for_ever UCX
}

test_only_leaders_use_the_network_in_collectives() {
    need mpiexec.hydra
    make_hosts
    succeeds on ash timeout 60 "${launch[@]}" -x PVAR=btl_tcp_messages ./peers count_in_collectives
    expect_equal "$(sort <<<"$out")" $'0 sends\n1 is silent\n2 sends\n3 is silent'
    succeeds on ash timeout 60 "${launch[@]}" -x PVAR=btl_sm_messages ./peers count_in_collectives
    expect_equal "$(sort <<<"$out")" "$(printf '%d is silent\n' {0..3})"
}

# choice_with DRIVER STATE: for a mock of what sysfs shows of an adapter.
choice_with() {
    rm -rf adapters
    mkdir -p adapters/infiniband/one/{ports/1,device}
    echo "$2" >adapters/infiniband/one/ports/1/state
    ln -s "../drivers/$1" adapters/infiniband/one/device/driver
    mkdir adapters/net
    succeeds on ash timeout 60 "${launch[@]}" --explain unshare --mount sh -ec \
        'mount --bind /sys/class/net adapters/net; mount --rbind adapters /sys/class
        exec ./peers greet'
}

test_default_follows_the_hardware() {
    need mpiexec.hydra
    need_component btl/ucx
    need_component btl/ofi
    make_hosts
    choice_with mlx5_core "1: DOWN"
    expect_contains "$err" "sm (priority 90), tcp (priority 10);" "there is no RDMA hardware"
    choice_with mlx5_core "4: ACTIVE"
    expect_contains "$err" "sm (priority 90), ucx (priority 30)" "another transport has the RDMA hardware"
    choice_with efa "4: ACTIVE"
    expect_contains "$err" "libfabric has no hardware provider"
}

run_cases
