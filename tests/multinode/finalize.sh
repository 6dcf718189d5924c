#!/bin/bash
# MPI_Finalize and MPI_Session_finalize on each transport, on one host.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

job=(mpiexec --timeout 60)

before_cases() {
    use_program finalize
}

test_shared_memory() {
    WEFT_MCA_single_copy=false finalizes_well "${job[@]}" -n 4
}

test_tcp() {
    WEFT_MCA_btl=self,tcp WEFT_MCA_osc=p2p finalizes_well "${job[@]}" -n 4
}

test_ofi() {
    need_component btl/ofi
    FI_PROVIDER=tcp WEFT_MCA_btl=self,ofi WEFT_MCA_osc=p2p finalizes_well "${job[@]}" -n 4
}

test_pml_ofi() {
    need_component pml/ofi
    FI_PROVIDER=tcp WEFT_MCA_pml=ofi WEFT_MCA_osc=p2p finalizes_well "${job[@]}" -n 4
}

test_btl_ucx() {
    need_component btl/ucx
    UCX_TLS=tcp WEFT_MCA_btl=self,ucx WEFT_MCA_osc=p2p finalizes_well "${job[@]}" -n 4
}

test_pml_ucx() {
    need_component pml/ucx
    WEFT_MCA_pml=ucx WEFT_MCA_osc=p2p finalizes_well "${job[@]}" -n 4
}

test_connected_jobs() {
    use_program finalize
    succeeds "${job[@]}" -n 2 ./finalize open_window_with_children
    expect_equal "$out" $'done\ndone\ndone\ndone'
}

test_lost_ranks_count_as_arrived() {
    survive 7 6 finalize lost_ranks 4
    survive 7 4 finalize lost_ranks 014
}

test_lost_ranks_count_as_arrived_over_tcp() {
    WEFT_MCA_btl=self,tcp survive 7 5 finalize lost_ranks 05
}

test_lost_ranks_count_as_arrived_over_ucx() {
    need_component pml/ucx
    WEFT_MCA_pml=ucx survive 7 6 finalize lost_ranks 4
}

test_survivors_go_on_using_a_window() {
    WEFT_MCA_osc=p2p survive 3 2 finalize window_after_a_loss
    WEFT_MCA_osc=p2p WEFT_MCA_btl=self,tcp survive 3 2 finalize window_after_a_loss
}

run_cases_at_once
