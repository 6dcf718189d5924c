#!/bin/bash
# Where settings come from, and what happens to bad ones.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

write_user_file() {
    mkdir -p .weft
    printf '%b' "$1" >.weft/mca-params.conf
}

test_each_source_beats_the_weaker_ones() {
    use_fake
    use_pi
    cp -a "$STAGE" copy
    local bin=$PWD/copy${STAGE_BIN#"$STAGE"} etc=$PWD/copy${STAGE_ETC#"$STAGE"}
    PATH=$bin:$PATH
    expect_value boot_fake_count 3
    mkdir -p "$etc"
    echo "boot_fake_count = 4" >"$etc/weft-mca-params.conf"
    expect_value boot_fake_count 4 "boot_fake_count ($etc/weft-mca-params.conf, line 1)"
    write_user_file 'boot_fake_count = 50\nboot_fake_count = 5\n'
    expect_value boot_fake_count 5 "boot_fake_count ($HOME/.weft/mca-params.conf, line 2)"
    export OMPI_MCA_boot_fake_count=6
    expect_value boot_fake_count 6 OMPI_MCA_boot_fake_count
    export WEFT_MCA_boot_fake_count=7
    expect_value boot_fake_count 7 WEFT_MCA_boot_fake_count
    succeeds mpiexec -n 1 --mca boot_fake_count 8 weft-info boot_fake_count
    expect_contains "$out" "boot_fake_count = 8  [from --mca boot_fake_count"
}

test_files_as_people_save_them() {
    use_fake
    local text
    for text in 'boot_fake_bytes=2m' '\xef\xbb\xbfboot_fake_bytes = 2m\r\n' \
        '# a comment\r\r\tBOOT_Fake_bytes\t=\t2 MB  \r' 'boot_fake_bytes = "2048k" # why\n\n' \
        "boot_fake_bytes = '2097152'" 'boot_fake_bytes = 0x200000 # why' \
        'boot_fake_bytes\xc2\xa0=\xc2\xa02m\xc2\xa0'; do
        write_user_file "$text"
        expect_value boot_fake_bytes 2m
    done
    write_user_file 'boot_fake_label = a#b = c # why'
    expect_value boot_fake_label '"a#b = c"'
}

# expect_refusal FILE-TEXT MESSAGE
expect_refusal() {
    write_user_file "$1"
    expect_status 1 weft-info
    expect_contains "$err" "$HOME/.weft/mca-params.conf" "$2"
}

test_bad_files_are_refused_with_the_cause() {
    expect_refusal '\nexplain true\n' 'line 2: expected NAME = VALUE, and found "explain true"'
    expect_refusal 'explain = "true' "quotes that do not enclose its value"
    expect_refusal '\xff\xfee\0x\0' "save it as UTF-8"
    expect_refusal 'explain = perhaps' 'is "perhaps", but must be true or false'
    expect_refusal "$(printf '#%1048576s' '')" "over 1 MiB"
}

test_a_bad_value_stops_the_job() {
    use_fake
    use_pi
    fails mpiexec -n 2 --mca boot_fake_count 100 ./pi
    expect_contains "$err" '--mca boot_fake_count is "100", but must be from 1 to 99'
    expect_equal "$out" ""
    WEFT_MCA_boot_fake_mood=sad fails ./pi
    expect_contains "$err" 'WEFT_MCA_boot_fake_mood is "sad", but must be one of calm,wild'
}

test_settings_of_a_framework_that_opens_later_are_checked_at_the_start() {
    use_pi
    WEFT_MCA_osc=nothing fails ./pi
    expect_contains "$err" 'WEFT_MCA_osc names "nothing"'
    WEFT_MCA_sharedfp_sm_priority=high fails ./pi
    expect_contains "$err" 'WEFT_MCA_sharedfp_sm_priority is "high", but must be a whole number'
}

test_an_unknown_name_gets_one_warning_a_job() {
    use_pi
    WEFT_MCA_btl_sm_priorty=5 finds_pi mpiexec -n 3 ./pi
    expect_equal "$err" 'weft: WEFT_MCA_btl_sm_priorty is ignored: there is no such parameter.'\
' Did you mean "btl_sm_priority"?'
    finds_pi mpiexec -n 2 --mca explian 1 ./pi
    expect_contains "$err" '--mca explian is ignored' '"explain"'
}

test_what_only_open_mpi_has_is_ignored() {
    use_pi
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=^openib OMPI_MCA_btl_openib_allow_ib=1 \
        finds_pi mpiexec -n 2 --mca mtl ^psm2 --mca plm isolated ./pi
    expect_equal "$err" ""
}

test_open_mpi_names_are_aliases() {
    use_pi
    OMPI_MCA_btl_vader_priority=77 \
        finds_pi mpiexec -n 2 --explain --mca pml ob1 --mca btl self,vader ./pi
    expect_contains "$err" "chose match" "sm (priority 77)"
}

test_the_manual_is_current() {
    need python3
    cp "$SOURCE_TREE/docs/parameters.md" .
    chmod u+w parameters.md
    weft-info --json |
        python3 "$SOURCE_TREE/tools/weft-info/update_manual.py" "$SOURCE_TREE/components" parameters.md
    diff "$SOURCE_TREE/docs/parameters.md" parameters.md || fail "run make update-docs"
    grep -qF "| \`boot_pmi1_priority\` | int |" parameters.md
}

run_cases
