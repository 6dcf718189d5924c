#!/bin/bash
# What weft-info prints.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# Prints a Python expression of the listing in $out, where `it` finds an entry by its name.
query() {
    PYTHONUTF8=1 python3 -c '
import json, sys
listing = json.loads(sys.stdin.buffer.read().decode())
it = {entry["name"]: entry for entry in listing["components"] + listing["parameters"]}
print(eval(sys.argv[1]))' "$1" <<<"$out"
}

test_json_has_typed_values_and_their_sources() {
    need python3
    use_fake
    WEFT_MCA_boot=^pmi1 WEFT_MCA_boot_phony_bytes=1g WEFT_MCA_boot_fake_mood=WILD \
        succeeds weft-info --json
    expect_equal "$(query '[it["boot_fake_bytes"][k] for k in ("value", "default", "source")]')" \
        "[1073741824, '4k', 'WEFT_MCA_boot_phony_bytes']"
    expect_equal "$(query '[it["boot_fake_" + k]["value"] for k in ("accepts", "mood")]')" \
        "[False, 'wild']"
    expect_equal "$(query '[it["fake"][k] for k in ("state", "aliases", "priority")]')" \
        "['available', ['phony'], 70]"
    expect_equal "$(query 'it["pmi1"]["state"]')" excluded
}

test_json_keeps_text_as_text() {
    need python3
    use_fake
    local text=$'"}, \\ \t\n\x01 \xc3\xa9'
    WEFT_MCA_boot_fake_label=$text$'\xff\xed\xa0\x80.' succeeds weft-info --json
    expect_equal "$(query 'it["boot_fake_label"]["value"].replace("\ufffd", "?")')" "$text????."
}

test_names_narrow_the_list() {
    succeeds weft-info boot/pmi1 explain
    expect_contains "$out" "boot/pmi1 [available]" boot_pmi1_priority "explain = false  [default]"
    expect_lacks "$out" singleton
    expect_lacks "$out" component_path
    expect_status 2 weft-info explian
    expect_contains "$err" 'no framework, component or parameter "explian". Did you mean "explain"?'
}

test_a_bad_choice_fails_but_is_still_listed() {
    WEFT_MCA_boot=nothing expect_status 1 weft-info boot
    expect_contains "$err" 'WEFT_MCA_boot names "nothing"'
    expect_contains "$out" 'boot = "nothing"  [from WEFT_MCA_boot'
}

test_options() {
    succeeds weft-info --version
    expect_equal "$out" "Weft $(pkg-config --modversion weft)"
    expect_status 2 weft-info --jason
    expect_contains "$err" --jason --help
    expect_status 1 sh -c 'weft-info >/dev/full'
    expect_contains "$err" "No space left"
}

run_cases
