#!/bin/bash
# libfabric and UCX over RDMA verbs, on the Soft-RoCE device of an emulated machine. NEWER_LIBRARIES
# names a folder with a second version of each library.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

if [[ ! ${IN_GUEST:-} ]]; then
    make_scratch
    cd "$scratch" || exit
    mpicc -o buffers "$SOURCE_TREE/tests/tools/fixtures/buffers.c" || exit
    cc -shared -fPIC -o slow_events.so "$SOURCE_TREE/tests/tools/fixtures/slow_events.c" || exit
    GUEST_SECONDS=3000 "$SOURCE_TREE/tests/harness/guest" bash "$SOURCE_TREE/tests/multinode/verbs.sh"
    exit
fi

buffers=$PWD/buffers slow_events=$PWD/slow_events.so
job=(mpiexec --timeout 600 -n 2)
export TEST_RULE_SECONDS=300

# passes TEST [ARGUMENT]...
passes() {
    WEFT_MCA_component_path=$BUILD_TREE/components/.libs succeeds "${job[@]}" "$BUILD_TREE/tests/$1" "${@:2}"
    echo "$1 has passed, after $SECONDS s"
}

# Rank 0's last message and its disconnection both reach rank 1 in the middle of one poll.
survives_a_peers_exit() {
    succeeds mpiexec --timeout 600 -n 1 "$buffers" one_pause late_exit : \
        -n 1 env LD_PRELOAD="$slow_events" "$buffers" one_pause late_exit
}

# works FRAMEWORK NAME
works() {
    need_component "$1/$2"
    export FI_PROVIDER=verbs UCX_TLS=rc_verbs,ud_verbs,self WEFT_MCA_coll=^sm WEFT_MCA_osc=^sm
    export UCX_IB_GID_INDEX=0 # with any other, UCX 1.13's datagrams never arrive on Soft-RoCE
    export WEFT_MCA_wait_spin_us=0 WEFT_MCA_wait_yield_us=0 # the emulated kernel needs the cores
    case $1 in
    btl) export WEFT_MCA_btl=self,$2 && passes contract/btl "$2" ;;
    pml) export WEFT_MCA_pml=$2 ;;
    esac
    succeeds "${job[@]}" "$buffers" remapped read_only forked truncated_ssend one_pause
    expect_equal "$out$err" ""
    [[ $2 != ofi ]] || survives_a_peers_exit
    passes contract/pml "${WEFT_MCA_pml:-match}"
    passes mpi/messages/modes
    passes mpi/collectives/random 21 10
    passes mpi/windows/accesses
    WEFT_MCA_osc=p2p passes contract/osc p2p 2
}

newer() {
    [[ ${NEWER_LIBRARIES:-} ]] || skip "NEWER_LIBRARIES is not set"
    LD_LIBRARY_PATH=$NEWER_LIBRARIES works "$@"
}

test_btl_ofi() { works btl ofi; }
test_btl_ofi_newer() { newer btl ofi; }
test_btl_ucx() { works btl ucx; }
test_btl_ucx_newer() { newer btl ucx; }
test_pml_ofi() { works pml ofi; }
test_pml_ofi_newer() { newer pml ofi; }
test_pml_ucx() { works pml ucx; }
test_pml_ucx_newer() { newer pml ucx; }

run_cases
