#!/bin/bash
# How components are found, chosen and skipped.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

test_the_highest_priority_that_accepts_wins() {
    use_fake
    use_pi
    export WEFT_MCA_explain=1
    finds_pi ./pi
    expect_contains "$err" "boot: chose singleton" "fake declined: it is not in the mood"
    export WEFT_MCA_boot_fake_accepts=yes
    finds_pi ./pi
    expect_contains "$err" "boot: chose fake (priority 70)" "singleton was not needed"
    WEFT_MCA_boot_singleton_priority=71 finds_pi ./pi
    expect_contains "$err" "boot: chose singleton (priority 71)"
    WEFT_MCA_boot=^phony finds_pi ./pi
    expect_contains "$err" "boot: chose singleton" "fake is excluded by WEFT_MCA_boot"
}

# transports_under SETTING...
transports_under() {
    finds_pi env "$@" mpiexec -n 2 --profile ./pi
    echo "${err##*transports: }"
}

test_lists_and_priorities_choose_the_transport() {
    use_pi
    expect_equal "$(transports_under WEFT_MCA_btl=self,sm,tcp)" "btl/sm pml/match"
    expect_equal "$(transports_under WEFT_MCA_btl=^sm)" "btl/tcp pml/match"
    expect_equal "$(transports_under WEFT_MCA_btl=^openib)" "btl/sm pml/match"
    expect_equal "$(transports_under WEFT_MCA_btl=self,sm,tcp WEFT_MCA_btl_sm_priority=0)" \
        "btl/tcp pml/match"
}

test_an_excluded_file_is_never_opened() {
    use_fake
    use_pi
    export ANNOUNCE_OPENING=1
    finds_pi ./pi
    expect_equal "$err" "the file was opened"
    WEFT_MCA_boot=^fake WEFT_MCA_boot_fake_count=nonsense finds_pi ./pi
    expect_equal "$err" ""
    WEFT_MCA_boot=singleton finds_pi ./pi
    expect_equal "$err" ""
}

test_an_unknown_component_stops_the_job() {
    use_pi
    WEFT_MCA_btl=self,ms fails timeout 60 mpiexec -n 2 ./pi
    expect_contains "$err" 'WEFT_MCA_btl names "ms", and there is no such btl. Did you mean "sm"?' \
        "Installed:" " self"
    WEFT_MCA_btl=self,^sm fails ./pi
    expect_contains "$err" "WEFT_MCA_btl" "^ may only come first"
}

test_a_choice_that_leaves_nothing_names_the_parameter() {
    use_fake
    use_pi
    WEFT_MCA_boot=fake fails ./pi
    expect_contains "$err" "fake declined: it is not in the mood" "Change WEFT_MCA_boot"
    fails mpiexec --timeout 60 -n 2 --mca btl self ./pi
    expect_contains "$err" "Change --mca btl" "sm is excluded"
}

test_broken_files_are_skipped_with_the_true_reason() {
    use_fake
    use_pi
    mkdir broken
    printf '%200s' 'plain text' >broken/boot_text.so
    echo 'void lacking_function(void) {}' >lacking.c
    cc -shared -fPIC -o liblacking.so lacking.c
    cp liblacking.so broken/boot_library.so
    cp "$scratch/fake/boot_fake.so" broken/boot_renamed.so
    build_fake broken/boot_abi.so -DNAME=abi -DOTHER_ABI
    build_fake broken/boot_version.so -DNAME=version -DOTHER_VERSION
    build_fake broken/boot_default.so -DNAME=default -DSIZE_DEFAULT='"big"'
    build_fake broken/boot_symbol.so -DNAME=symbol -DCALLS_LACKING_FUNCTION
    build_fake broken/boot_needy.so -DNAME=needy -DCALLS_LACKING_FUNCTION -L. -llacking
    export WEFT_MCA_component_path=broken
    finds_pi mpiexec -n 2 ./pi
    expect_contains "$err" "boot_text.so: invalid ELF header" \
        "boot_library.so: it is no component" \
        "boot_renamed.so: it holds boot/fake, so its name must be boot_fake.so" \
        "boot_abi.so: it was built for component ABI 77" \
        "boot_version.so: it was built for version 77 of boot" \
        'boot_default.so: the default of boot_default_bytes is "big"' \
        "boot_symbol.so: undefined symbol: lacking_function" \
        "boot_needy.so: liblacking.so: cannot open shared object file"
    expect_equal "$(wc -l <<<"$err")" 8
    WEFT_MCA_boot=needy fails ./pi
    expect_contains "$err" 'WEFT_MCA_boot names "needy", but' "cannot be used: liblacking.so"
}

# Version 0.1.0 had ABI 1, and its descriptor started with that number, as every later one must.
test_a_binary_of_an_older_abi_is_skipped_with_advice_to_rebuild_it() {
    use_pi
    mkdir old
    cc -shared -fPIC -o old/btl_sm.so -x c - <<<'const unsigned weft_this_component[16] = {1, 64};'
    cp old/btl_sm.so old/btl_mine.so
    export WEFT_MCA_component_path=old
    finds_pi mpiexec -n 2 --profile ./pi
    expect_contains "$err" "skipping $HOME/old/btl_mine.so: it was built for component ABI 1," \
        "skipping $HOME/old/btl_sm.so" ": rebuild it" "transports: btl/sm"
    WEFT_MCA_btl=self,mine fails ./pi
    expect_contains "$err" "btl_mine.so cannot be used: it was built for component ABI 1," "rebuild it"
}

test_the_path_comes_before_the_installation() {
    build_fake mine/boot_singleton.so -DNAME=singleton
    WEFT_MCA_component_path=absent::mine succeeds weft-info boot/singleton
    expect_contains "$out" "boot/singleton [available]: A fake" "boot/singleton [shadowed]"
    expect_contains "$err" 'WEFT_MCA_component_path names "absent", which cannot be searched'
}

test_the_working_directory_is_not_searched() {
    use_fake
    cd "$scratch/fake"
    WEFT_MCA_component_path=: succeeds weft-info boot
    expect_lacks "$out" boot/fake
}

test_verbosity_is_for_one_framework() {
    use_pi
    WEFT_MCA_boot_base_verbose=10 finds_pi ./pi
    expect_contains "$err" "boot/singleton: loaded from $(realpath "$STAGE_LIB")/weft/"
    expect_lacks "$err" btl/
}

run_cases
