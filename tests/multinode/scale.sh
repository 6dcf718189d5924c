#!/bin/bash
# What one rank needs as a member of a large job must grow with its peers, or with the logarithm of
# the job's size. The other ranks are simulated; see scale/simulation.h.
# shellcheck source=../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

[[ $BUILD_CC != *-fsanitize=* ]] || skip "a sanitizer's allocator cannot be counted"

# member RANK SIZE PLACEMENT [ARGUMENT]
member() {
    WEFT_MCA_component_path=$scratch WEFT_MCA_boot=simulated WEFT_MCA_btl=self,mirror \
        WEFT_MCA_boot_simulated_rank=$1 WEFT_MCA_boot_simulated_size=$2 \
        WEFT_MCA_boot_simulated_placement=$3 timeout 60 "$scratch/member" "${@:4}"
}

# One rank on each node is the worst case for whatever is kept for each node.
before_cases() {
    local flags name size sources=$SOURCE_TREE/tests/multinode/scale
    read -ra flags < <(pkg-config --cflags --libs weft-component)
    for name in boot_simulated btl_mirror pml_echo; do
        cc -D_GNU_SOURCE -shared -o "$scratch/$name.so" "$sources/$name.c" "${flags[@]}"
    done
    mpicc -D_GNU_SOURCE -I"$SOURCE_TREE/tests" -rdynamic -o "$scratch/member" "$sources/member.c" \
        "${flags[@]}"
    touch data
    for size in 1000 10000 100000; do
        echo "$size ranks: step, bytes, queries, messages"
        member $((size - 1)) $size "(0,$size,1)" | tee "$scratch/$size"
    done
}

# The logarithm of the size grows by 5/3 from the smallest job to the largest, so no count may more
# than double. A few more queries are allowed, since a step asks only for the cards that no earlier
# one needed. Memory may grow by 2 KiB for each further peer, which is far less than a byte a rank.
scales() {
    local small large
    read -ra small < <(grep "^$1 " "$scratch/1000")
    read -ra large < <(grep "^$1 " "$scratch/100000")
    ((large[1] <= small[1] + 8 * 2048 && large[2] <= 2 * small[2] + 8 &&
        large[3] <= 2 * small[3])) ||
        fail "bytes, queries and messages are '${small[*]}' at 1,000, and '${large[*]}' at 100,000"
}

test_start_up() {
    scales start-up
}

test_first_collective() {
    scales allreduce
}

test_opening_a_file() {
    scales file
}

test_dup() {
    scales dup
}

test_exchange_with_neighbours() {
    scales exchange
}

test_window() {
    scales window
}

# maps RANK SIZE PLACEMENT MAP: in each form that a launcher may give the placement.
maps() {
    local form
    for form in blocks table store; do
        WEFT_MCA_boot_simulated_form=$form succeeds member "${@:1:3}" map
        expect_equal "$out" "$4"
    done
}

test_node_maps() {
    maps 3 7 '(0,9,3)' '0 0 0 1.0 1.1 1.2 2 nodes=3 local=0/3'
    maps 4 8 '(0,3,1)' '0 1.0 2 0 1.1 2 0 1.2 nodes=3 local=1/3'
    maps 7 9 '(0,1,3)(1,2,1)' '0.0 0.1 0.2 1 2 0.3 0.4 0.5 1 nodes=3 local=5/6'
    maps 0 6 '(4,2,2)(1,1,1)' '0.0 0.1 1 1 2 0.2 nodes=3 local=0/3'
    maps 2 3 '(0,1,5)(9,1,1)' '0.0 0.1 0.2 nodes=1 local=2/3'
}

test_an_impossible_placement_is_an_error() {
    fails member 0 4 '(0,2,0)' map
    expect_contains "$err" "the launcher places 0 ranks on each of 2 nodes"
    fails member 0 4 '(3,2,2)' map
    expect_contains "$err" "the launcher puts rank 2 of 4 on node 4"
}

run_cases_at_once
