#!/bin/bash
# Each parser gets the inputs in its TARGET.cases: a verdict, and then the input with printf's
# escapes. The long run has libFuzzer go on from those, for FUZZ_SECONDS each; FUZZ_TARGETS picks.
# shellcheck source=../harness/variant.sh
source "$SOURCE_TREE/tests/harness/variant.sh"

read -ra targets <<<"${FUZZ_TARGETS:-$(basename -s .cases "$SOURCE_TREE"/tests/fuzz/*.cases | xargs)}"

# Writes each input into the folder TARGET, and prints what the target must say of them.
write_cases() {
    local number=0 verdict input
    mkdir "$1"
    while read -r verdict input; do
        number=$((number + 1))
        [[ $verdict != '#' ]] || continue
        printf %b "$input" >"$1/line-$number"
        echo "$verdict $1/line-$number"
    done <"$SOURCE_TREE/tests/fuzz/$1.cases" | sort -k2
}

use_build() {
    programs=$1/tests/fuzz
    export WEFT_MCA_component_path=$1/components/.libs:$programs/.libs
}

test_cases() {
    local target verdicts
    use_build "$BUILD_TREE"
    for target in "${targets[@]}"; do
        verdicts=$(write_cases "$target")
        succeeds timeout 60 "$programs/$target" "$target"/*
        expect_equal "$out" "$verdicts"
    done
}

# The targets keep a little for each peer that they invent, so they start afresh now and then.
fuzz() {
    local end=$((SECONDS + ${FUZZ_SECONDS:-20})) runs=0
    while ((SECONDS < end)); do
        succeeds "$programs/$1" -max_total_time=$((end - SECONDS + 1)) -runs=200000 -max_len=600 \
            -timeout=20 -print_final_stats=1 -verbosity=0 -print_funcs=0 \
            -artifact_prefix="$variant/$1-" "$1"
        # shellcheck disable=SC2154 # succeeds sets it
        runs=$((runs + $(sed -n 's/.*number_of_executed_units: *//p' <<<"$err")))
    done
    echo "$1: $runs inputs"
}

long_test_fuzzing() {
    local target
    need clang
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        clang -fsanitize=fuzzer,address -xc - || skip "clang lacks libFuzzer"
    configure_variant fuzz CC='clang -fsanitize=address,undefined,fuzzer-no-link' \
        CFLAGS='-O1 -g -fno-sanitize-recover=all' --without-{libfabric,ucx,pmix,libdw} \
        --disable-{fortran,compat}
    make_variant fuzz-targets FUZZ_LIBS=-fsanitize=fuzzer
    use_build "$variant"
    for target in "${targets[@]}"; do
        write_cases "$target" >/dev/null
        fuzz "$target"
    done
}

run_cases
