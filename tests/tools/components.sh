#!/bin/bash
# The example components, built away from the tree, and weft-check on sound and faulty ones.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# build_alone FILE SOURCE
build_alone() {
    local flags
    read -ra flags < <(pkg-config --cflags --libs weft-component)
    cc -D_GNU_SOURCE -shared -o "$scratch/$1" "$SOURCE_TREE/tests/$2" "${flags[@]}"
}

before_cases() {
    build_alone btl_faulty.so tools/fixtures/faulty_btl.c
    build_alone coll_faulty.so tools/fixtures/faulty_coll.c
    build_alone sharedfp_racy.so contract/sharedfp_racy.c
    use_pi
    use_program traffic
}

copy_example() {
    cp -R --no-preserve=mode "$SOURCE_TREE/examples/components/$1" copy
}

# use_example FRAMEWORK NAME: builds a copy, and puts it to its contract.
use_example() {
    copy_example "$1_$2"
    succeeds make -C copy
    expect_equal "$err" ""
    [[ -f copy/$1_$2.so ]]
    export WEFT_MCA_component_path=$HOME/copy
    succeeds weft-check "$@"
    expect_contains "$out" "$1/$2 keeps the contract"
}

test_btl_unix() {
    use_example btl unix
    use_pi
    WEFT_MCA_btl=self,unix finds_pi mpiexec -n 4 --profile ./pi
    expect_contains "$err" "transports: btl/unix pml/match"
}

test_pml_jitter() {
    use_example pml jitter
    use_pi
    finds_pi mpiexec -n 4 --explain --check --mca pml_jitter_percent 100 ./pi
    expect_contains "$err" "pml: chose jitter (priority 100), match"
    finds_pi mpiexec -n 2 --explain --mca pml jitter ./pi
    expect_contains "$err" "pml: chose jitter (priority 100), match"
    fails mpiexec -n 2 --mca pml_jitter_priority 1 --mca pml jitter ./pi
    expect_contains "$err" "jitter declined: it wraps another pml"
    expect_status 1 weft-check pml jitter --mca pml_jitter_priority 1
    expect_contains "$err" "jitter declined"
}

test_osc_trace() {
    use_example osc trace
    use_program traffic
    succeeds mpiexec -n 3 --mca osc_base_verbose 20 ./traffic known
    expect_contains "$err" "window 1: put of 7 bytes at offset 0 of rank 0" \
        "window 1: 1 puts, 0 gets, 0 atomics, 7 bytes"
    expect_status 1 weft-check osc trace --mca osc_trace_priority -1
    expect_contains "$err" "trace declined"
}

test_sharedfp_shm() {
    use_example sharedfp shm
}

# expect_component FOLDER FRAMEWORK/NAME
expect_component() {
    WEFT_MCA_component_path=$1 succeeds weft-info "$2"
    expect_contains "$out" "$2 [available]"
}

test_an_example_builds_with_cmake() {
    need cmake
    copy_example osc_trace
    succeeds cmake -S copy -B copy/build
    succeeds cmake --build copy/build
    expect_component copy/build osc/trace
}

long_test_an_example_builds_with_autotools() {
    need autoreconf
    copy_example sharedfp_shm
    mkdir copy/build
    succeeds sh -c 'cd copy && autoreconf --install && cd build && ../configure && make'
    expect_component copy/build/.libs sharedfp/shm
}

# breaks RULE ARGUMENT...
breaks() {
    WEFT_MCA_component_path=$scratch expect_status 1 weft-check "${@:2}"
    expect_contains "$err" "$2/$3 breaks the rule \"$1" "$2/$3 has failed"
}

test_a_btl_that_reorders_fails() {
    breaks "packets from one sender arrive in order" btl faulty --mca btl_faulty_fault reorders
}

test_a_btl_that_drops_under_load_fails() {
    breaks "no packet is lost" btl faulty --mca btl_faulty_fault drops
}

test_a_btl_that_loses_a_wake_up_fails() {
    TEST_RULE_SECONDS=4 breaks "after arm, a packet wakes" btl faulty -n 2 \
        --mca btl_faulty_fault sleeps
}

test_a_crash_names_the_rule() {
    ulimit -c 0
    breaks "a packet arrives" btl faulty --mca btl_faulty_fault crashes
    expect_contains "$err" "the process has crashed"
}

test_a_counter_that_is_not_atomic_fails() {
    breaks "fetch_and_add is atomic" sharedfp racy
}

test_a_barrier_that_does_not_wait_fails() {
    breaks "a barrier ends only once" coll faulty
}

test_boot_components() {
    succeeds weft-check boot pmi1
    succeeds weft-check boot singleton
    succeeds weft-check boot pmi1 mpiexec -n 2
    expect_contains "$out" "boot/pmi1 keeps the contract"
    breaks "open succeeds" boot pmi1 env
    build_fake "$scratch/boot_fake.so"
    breaks "a name can be looked up" boot fake -n 1 --mca boot_fake_accepts true
}

test_a_coll_must_serve_some_calls() {
    breaks "the component serves some calls" coll faulty -n 2 --mca coll_faulty_declines true
    succeeds weft-check coll sm -n 2
}

test_a_component_that_is_not_used_fails() {
    expect_status 1 weft-check btl sm -n 1
    expect_contains "$err" "chosen for no peer"
    expect_status 1 weft-check sharedfp lockedfle
    expect_contains "$err" 'Did you mean "lockedfile"?'
    succeeds weft-check btl self
}

test_a_broken_file_fails_though_another_has_its_name() {
    printf '%200s' 'plain text' >btl_self.so
    expect_status 1 weft-check btl self --mca component_path "$PWD"
    expect_contains "$err" "btl_self.so: invalid ELF header" "btl/self has failed"
}

test_mistakes_on_the_command_line() {
    expect_status 2 weft-check btl
    expect_status 2 weft-check mpi sm
    expect_contains "$err" 'no suite for "mpi"'
    expect_status 2 weft-check btl ^sm
    expect_status 2 weft-check btl sm --no-such-option
}

run_cases_at_once
