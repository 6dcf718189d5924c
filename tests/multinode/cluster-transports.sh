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

# Rank 2 dies before any message, and rank 0 waits for it. The shell hides that from the launcher.
finalizes_without_a_dead_rank() {
    use_program finalize
    # shellcheck disable=SC2016
    start_job 3 "${launch[@]}" sh -c '"$0" "$@"; until [ -e released ]; do sleep 0.1; done' \
        ./finalize lost_ranks 2
    out=$(<out)
    touch released
    wait "$started" || true
    expect_equal "$out" $'done\ndone\ndone'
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
    reports_a_death listen_for_ever "provider tcp" 192.0.2.2
    finalizes_without_a_dead_rank
}

test_pml_ofi() {
    use pml ofi
    export FI_PROVIDER=tcp
    passes_the_mpi_tests
    waits_for_an_absent_peer
    reports_a_death listen_for_ever "provider tcp" 192.0.2.2
    finalizes_without_a_dead_rank
}

# PSM3_LIBRARIES names a folder with libpsm3-fi.so and a libfabric.so.1 that loads it.
test_ofi_over_psm3() {
    use btl ofi
    [[ -f ${PSM3_LIBRARIES:-}/libpsm3-fi.so ]] || skip "PSM3_LIBRARIES names no folder with psm3"
    use_program buffers
    mkdir library provider
    ln -s "$PSM3_LIBRARIES/libfabric.so.1" library
    ln -s "$PSM3_LIBRARIES/libpsm3-fi.so" provider
    export LD_LIBRARY_PATH=$PWD/library FI_PROVIDER_PATH=$PWD/provider FI_PROVIDER=psm3
    export PSM3_HAL=sockets
    succeeds on ash timeout 60 "${hydra[@]}" -H ash,elm ./buffers paused read_only
    launch=("${hydra[@]}" -H "ash,elm")
    WEFT_MCA_pml=ofi succeeds on ash timeout 60 "${launch[@]}" ./buffers paused truncated_ssend
    WEFT_MCA_pml=ofi passes contract/pml ofi
}

test_ofi_recovers_from_a_lost_wake_up() {
    use btl ofi
    use_mock_fabric
    use_program buffers
    MOCK_FABRIC=never_signals succeeds on ash timeout 60 "${hydra[@]}" -H ash,elm ./buffers one_pause
}

# adapters_of ADAPTER...: those of ranks 0 to 3, where only PCI bus 2 is near.
adapters_of() {
    MOCK_FABRIC=adapters MOCK_ADAPTERS=$* succeeds on ash timeout 60 "${launch[@]}" \
        --mca btl self,ofi,tcp unshare --mount sh -ec 'mount --bind bus /sys/bus; exec ./peers meet'
    adapters=$(sort <<<"$out" | cut -d' ' -f2 | paste -sd' ')
}

test_ofi_chooses_an_adapter_and_describes_the_job() {
    use btl ofi
    use_mock_fabric
    mkdir -p bus/pci/devices/0000:0{1,2}:00.0
    echo 1000 >bus/pci/devices/0000:01:00.0/local_cpulist
    echo 0,1-999 >bus/pci/devices/0000:02:00.0/local_cpulist
    adapters_of verbs:a:100:1 verbs:a:100:1 verbs:b:100:1 tcp:eth0:400:2
    expect_equal "$adapters" "a b a b"
    adapters_of verbs:a:100:1 verbs:a-xrc:100:1 verbs:b:100:1 verbs:b-xrc:100:1
    expect_equal "$adapters" "a b a b"
    adapters_of verbs:far:100:1 verbs:near:100:2
    expect_equal "$adapters" "near near near near"
    adapters_of verbs:storage:25:2 verbs:fast:200:1
    expect_equal "$adapters" "fast fast fast fast"
    adapters_of verbs:storage:200:2 cxi:cxi0:200:1
    expect_equal "$adapters" "cxi0 cxi0 cxi0 cxi0"
    local settings
    settings=$(cut -d' ' -f3,4 <<<"$out" | sort -u)
    [[ $settings =~ ^20\ [0-9a-f-]{36}$ ]] || fail "the ranks have these settings: $settings"
    adapters_of cxi:cxi0:200:1
    expect_lacks "$out" "$settings"
}

test_ofi_over_sockets() {
    use btl ofi
    export FI_PROVIDER=sockets
    passes_the_mpi_tests
    waits_for_an_absent_peer
    reports_a_death talk_for_ever "provider sockets" 192.0.2.2
    reports_a_death listen_for_ever "provider sockets" 192.0.2.2
    finalizes_without_a_dead_rank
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
