#!/bin/bash
# libweft.so exports what the installed headers declare and what the installation uses, and no more.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
set -o pipefail

dynamic_symbols() {
    nm -DP "$@" | awk 'NF > 1 { print $1 }' | sort -u
}

list_symbols() {
    dynamic_symbols --defined-only "$STAGE_LIB/libweft.so" >exported
    cat "$(mpicc --showme:incdirs)"/weft/*.h | cc -E -dD -P -x c -I"$(mpicc --showme:incdirs)" - |
        grep -oE '\<weft_\w+' | sort -u >declared
}

test_every_export_is_declared_or_used() {
    local file users=()
    list_symbols
    while read -r file; do
        [[ $(readelf -d "$file" 2>&1) != *'Shared library: [libweft.so'* ]] || users+=("$file")
    done < <(find "$STAGE" -type f -perm -u+x)
    dynamic_symbols "${users[@]}" >used # a program defines its own copy of a variable that it uses
    expect_no_output comm -23 exported <(sort -u declared used)
}

# No component in this tree need use a name for a third party's to link with it.
test_every_declared_name_of_the_cores_is_exported() {
    list_symbols
    dynamic_symbols --defined-only "$BUILD_TREE/tests/core/.libs/libweft.so" >defined
    comm -12 declared defined >promised
    expect_contains "$(<promised)" weft_pml_open_next weft_predefined
    expect_no_output comm -23 promised exported
}

run_cases
