#!/bin/bash
# A component that was built against the first release keeps working. The folder weft/ holds that
# release's installed headers, and never changes.
# shellcheck source=../tools/common.sh
. "$SOURCE_TREE/tests/tools/common.sh"
# shellcheck source=../tools/fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

frozen=$SOURCE_TREE/tests/frozen
present=$(mpicc --showme:incdirs)

include_all() {
    (cd "$frozen" && printf '#include <%s>\n' weft/*.h)
}

# layout_in FOLDER. The descriptor and the components' tables may grow.
layout_in() {
    include_all | cc -I"$1" -g -fno-eliminate-unused-debug-types -c -x c -o all.o -
    readelf --debug-dump=info all.o | awk -f "$frozen/layout.awk" |
        grep -vE '^weft_(component|(boot|btl|coll|osc|pml|sharedfp)_ops) has' | sort
}

test_structs_and_constants_are_as_they_were() {
    layout_in "$frozen" >before
    expect_contains "$(<before)" "weft_btl_ops.open is at 0" "weft_btl_header has the size 24" \
        "WEFT_BTL_WHOLE is 512"
    expect_equal "$(layout_in "$present" | comm -23 before -)" ""
}

# Declaring a function again is an error if its type has changed.
test_functions_and_variables_are_as_they_were() {
    local flags
    cat "$frozen"/weft/*.h | tr '\n' '\r' | grep -oP '\r\K(?!static|typedef)[a-z][^;{}]*\);' |
        tr '\r' ' ' >prototypes
    grep -h '^extern' "$frozen"/weft/*.h | grep -v weft_this_component >>prototypes
    grep -oP '\bweft_\w+(?=\(|\[|;$|, weft_receive_ops)' prototypes | sort -u >names
    expect_contains "$(<names)" weft_wait weft_osc_check_range weft_our_job weft_send_ops
    {
        include_all
        cat prototypes
        echo "const void *const all[] = {$(sed 's/.*/\&&,/' names)};"
    } >all.c
    read -ra flags < <(pkg-config --cflags --libs weft-component)
    succeeds cc -shared -Wl,--no-undefined -o all.so all.c "${flags[@]}"
}

use_old_components() {
    local name flags
    read -ra flags < <(pkg-config --libs weft-component)
    for name in btl_unix osc_trace pml_jitter sharedfp_shm; do
        succeeds cc -D_GNU_SOURCE -I"$frozen" -fPIC -shared -o "$name.so" \
            "$SOURCE_TREE/examples/components/$name/$name.c" "${flags[@]}"
    done
    export WEFT_MCA_component_path=$PWD
}

test_old_components_serve_a_job() {
    use_old_components
    use_program traffic
    succeeds mpiexec -n 3 --explain --mca btl self,unix --mca sharedfp shm ./traffic everything
    expect_equal "$(sort <<<"$out" | paste -sd,)" "0 from 2 at 3,1 from 0 at 3,2 from 1 at 3"
    expect_contains "$err" "chose jitter" "unix (priority 5)" "chose trace" "chose shm"
}

long_test_old_components_keep_their_contracts() {
    use_old_components
    succeeds weft-check btl unix --mca pml ^jitter
    succeeds weft-check osc trace --mca pml ^jitter
    succeeds weft-check pml jitter
    succeeds weft-check sharedfp shm --mca pml ^jitter
}

run_cases
