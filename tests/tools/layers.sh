#!/bin/bash
# The dependency rules: each layer uses only those below it, and components only what is installed.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

# The folders of framework/, from the bottom up.
layers=(util mca object shmem progress proc datatype boot btl pml coll diagnosis fs osc sharedfp mpi)

# Prints "FILE HEADER" for each line under these folders that includes a header in quotes.
quoted_includes() {
    grep -roE --include='*.[ch]' '^ *# *include *"[^"]+' "$@" | sed 's/: *# *include *"/ /'
}

# Prints each symbol that the objects of a layer define (T) or need (U), with its height.
symbols_by_height() {
    local height
    for height in "${!layers[@]}"; do
        find "$BUILD_TREE/framework/${layers[height]}" -name '*.o' -exec nm -gAP {} + |
            awk -v height="$height" '$2 ~ /^weft_/ { print $3 == "U" ? "U" : "T", $2, height, $1 }'
    done
}

test_every_folder_is_a_layer() {
    cd "$SOURCE_TREE/framework"
    expect_equal "$(printf '%s\n' */ | sort)" "$(printf '%s/\n' include "${layers[@]}" | sort)"
}

test_no_layer_includes_a_header_from_above() {
    local layer below=
    cd "$SOURCE_TREE/framework"
    expect_contains "$(quoted_includes proc)" " util/"
    for layer in "${layers[@]}"; do
        below+=${below:+|}$layer
        expect_equal "$(quoted_includes "$layer" | grep -vE " ($below)/[a-z_0-9/]+\.h$")" ""
    done
    expect_equal "$(grep -rE '# *include *[<"]mpi\.h' .)" ""
}

test_no_layer_calls_one_above() {
    symbols_by_height | sort >symbols
    expect_contains "$(<symbols)" "T weft_params_load 1" "U weft_set_message 1"
    expect_equal "$(awk '$1 == "T" { defined[$2] = $3 }
        $1 == "U" && defined[$2] > $3 { print $4, $2 }' symbols)" ""
}

test_the_core_and_the_components_use_no_mpi_name() {
    succeeds nm -DA "$STAGE_LIB/libweft.so" "$STAGE_LIB"/weft/*.so
    expect_equal "$(grep -E ' P?MPI_' <<<"$out")" ""
}

test_installed_headers_need_only_each_other() {
    local flags
    read -ra flags < <(pkg-config --cflags weft-component)
    succeeds cc -std=c11 -Wall -Wextra -Werror -fsyntax-only -x c "${flags[@]}" \
        "$(mpicc --showme:incdirs)"/weft/*.h
}

test_a_component_includes_only_its_own_and_installed_headers() {
    local file header
    cd "$SOURCE_TREE"
    while read -r file header; do
        [[ $header != */* && -f ${file%/*}/$header ]] || fail "$file includes $header"
    done < <(quoted_includes components examples/components)
    expect_equal "$(grep -rE "# *include *<(($(IFS='|' && echo "${layers[*]}"))/|mpi\.h)" \
        components examples/components)" ""
}

test_a_component_calls_only_what_installed_headers_declare() {
    grep -ohE '\<weft_\w+' "$(mpicc --showme:incdirs)"/weft/*.h | sort -u >declared
    nm -DuP "$STAGE_LIB"/weft/*.so | grep -oE '^weft_\w+' | sort -u >needed
    [[ -s needed ]]
    expect_equal "$(comm -13 declared needed)" ""
}

# Any component may need the collectives, and messages and cards that block, and tasks that call the
# program; a `describe` needs the label.
test_installed_headers_declare_nothing_that_no_component_calls() {
    local headers=("$(mpicc --showme:incdirs)"/weft/*.h)
    grep -ohP '^[a-z][\w *]*\b\Kweft_\w+(?=\()' "${headers[@]}" | sort -u >declared
    grep -ohP '^ .*' "${headers[@]}" | grep -oP '\bweft_\w+(?=\()' >called
    grep -rohE '\<weft_\w+' "$SOURCE_TREE"/{components,examples} --include='*.[ch]' >>called
    expect_equal "$(sort -u called | comm -23 declared - | paste -sd' ')" \
        "$(echo weft_{allgather,barrier,card_fetch,defer,object_label,pml_{receive,send},request_then})"
}

# Some components share their names with words of MPI's own: MPI_COMM_SELF and windows.
test_the_core_names_no_component() {
    local names
    cd "$SOURCE_TREE"
    names=$(printf '%s\n' components/*/*/ | cut -d/ -f3 | grep -vxE 'self|window' | paste -sd'|')
    expect_contains "$names" pmi1
    expect_equal "$(grep -rnE --include='*.[ch]' "\"(\w+[/_])?($names)\"" framework |
        grep -v 'WEFT_PARAM_\|\.initial')" ""
}

run_cases
