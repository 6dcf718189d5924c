#!/bin/bash
# No wait in shared memory outlasts the rank that it waits for.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

export WEFT_MCA_coll_base_attach_after=0

before_cases() {
    use_program survivors
}

test_collectives_fail() {
    survive 4 3 survivors collectives
}

test_collectives_of_a_pair_fail() {
    survive 2 1 survivors collectives
}

test_collectives_along_the_tree_fail() {
    WEFT_MCA_coll_sm_flat_ranks=2 WEFT_MCA_coll_sm_radix=2 survive 8 7 survivors collectives
}

test_a_barrier_still_waits_for_the_living() {
    survive 3 2 survivors late_barrier
}

test_nonblocking_collectives_fail() {
    survive 3 2 survivors nonblocking
}

test_a_root_does_not_wait_for_a_dead_reader() {
    survive 3 2 survivors broadcasts
}

# Of eight ranks, some have never exchanged a message with the last.
test_the_lock_of_a_dead_rank_fails() {
    survive 8 7 survivors epoch_lock
}

test_accumulates_go_on() {
    survive 3 2 survivors shared_accumulate
}

test_accumulates_go_on_in_private_memory() {
    survive 3 2 survivors private_accumulate
}

test_accumulates_go_on_without_single_copy() {
    WEFT_MCA_single_copy=false survive 3 2 survivors private_accumulate
}

run_cases_at_once
