#!/bin/bash
# The layout of the tree. Each layer uses only those below it, and components only what is installed.
# shellcheck disable=SC2016 # awk's variables
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

# The folders of framework/, from the bottom up.
layers=(util mca object shmem progress proc datatype boot btl pml coll diagnosis fs osc sharedfp mpi)

chapters=(comm dpm errors info init io pt2pt rma tool topo)
frameworks=(boot btl coll fs osc pml sharedfp)

# Prints "FILE HEADER" for each line under these folders that includes a header in quotes.
quoted_includes() {
    grep -roE --include='*.[ch]' '^ *# *include *"[^"]+' "$@" | sed 's/: *# *include *"/ /'
}

# Prints each symbol that the objects of a layer define (T) or need (U), with its height. An object
# whose source has gone is left out.
symbols_by_height() {
    local height
    for height in "${!layers[@]}"; do
        find "$SOURCE_TREE/framework/${layers[height]}" -name '*.c' -printf '%P\n' |
            sed -E 's,([^/]*)\.c$,.libs/\1.o,' |
            env -C "$BUILD_TREE/framework/${layers[height]}" xargs -r nm -gAP >listed
        awk -v height="$height" '$2 ~ /^weft_/ { print $3 == "U" ? "U" : "T", $2, height, $1 }' listed
    done
}

# expect_folders FOLDER NAME...: these are the folders in it that hold sources.
expect_folders() {
    expect_equal "$(find "$SOURCE_TREE/$1" -mindepth 2 -regex '.*\.\([ch]\|sh\)' -printf '%P\n' |
        cut -d/ -f1 | sort -u | paste -sd' ')" "$(printf '%s\n' "${@:2}" | sort | paste -sd' ')"
}

test_the_folders_are_those_of_the_design() {
    local folder
    expect_folders framework include "${layers[@]}"
    expect_folders framework/mpi "${chapters[@]}"
    expect_no_output find "$SOURCE_TREE/framework/mpi" -maxdepth 1 -name '*.[ch]'
    expect_folders framework/diagnosis check deadlock profile
    expect_folders tests contract fuzz harness mpi multinode sanitizers tools unit
    for folder in "$SOURCE_TREE"/components/*/; do
        expect_contains " common ${frameworks[*]} " " $(basename "$folder") "
    done
}

test_folders_and_files_stay_small() {
    cd "$SOURCE_TREE"
    find framework components tools bindings -name '*.c' -printf '%h\n' | sort | uniq -c >~/folders
    expect_contains "$(<~/folders)" framework/util
    expect_no_output awk '$1 > 16' ~/folders
    expect_no_output find framework components tools bindings examples tests -name '*.[ch]' \
        -exec awk 'FNR == 501 { print FILENAME }' {} +
}

test_no_layer_includes_a_header_from_above() {
    local layer below=
    cd "$SOURCE_TREE/framework"
    for layer in "${layers[@]}"; do
        below+=${below:+|}$layer
        quoted_includes "$layer" >~/includes
        [[ -s ~/includes ]]
        expect_no_match -vE " ($below)/[a-z_0-9/]+\.h$" ~/includes
    done
    expect_no_match -rE '# *include *[<"]mpi\.h' .
}

test_util_knows_neither_mpi_nor_components() {
    expect_no_match -rP '# *include *<weft/(?!(descriptor|error|table|util)\.h)' \
        "$SOURCE_TREE/framework/util"
}

test_no_layer_calls_one_above() {
    symbols_by_height >unsorted
    sort unsorted >symbols
    expect_contains "$(<symbols)" "T weft_params_load 1" "U weft_set_message 1"
    expect_no_output awk '$1 == "T" { defined[$2] = $3 }
        $1 == "U" && defined[$2] > $3 { print $4, $2 }' symbols
}

test_the_core_and_the_components_use_no_mpi_name() {
    succeeds nm -DA "$STAGE_LIB/libweft.so" "$STAGE_LIB"/weft/*.so
    expect_no_match -E ' P?MPI_' <<<"$out"
}

test_installed_headers_need_only_each_other() {
    local flags
    read -ra flags < <(pkg-config --cflags weft-component)
    succeeds cc -std=c11 -Wall -Wextra -Werror -fsyntax-only -x c "${flags[@]}" \
        "$(mpicc --showme:incdirs)"/weft/*.h
}

# In angle brackets, a component may name <weft/...>, a library of common/, or a system header.
test_a_component_includes_only_its_own_common_and_installed_headers() {
    local file header others
    cd "$SOURCE_TREE"
    quoted_includes components examples/components >~/includes
    [[ -s ~/includes ]]
    while read -r file header; do
        [[ $header != */* && -f ${file%/*}/$header ]] || fail "$file includes $header"
    done <~/includes
    others=$(printf '%s\n' {framework,components,tests}/*/ | cut -d/ -f2 | grep -vx common |
        paste -sd'|')
    expect_no_match -rE "# *include *<(($others|\.\.)/|mpi\.h)" components examples/components
    expect_no_match -rE '# *include *<common/' framework bindings examples
}

test_a_component_calls_only_what_installed_headers_declare() {
    grep -ohE '\<weft_\w+' "$(mpicc --showme:incdirs)"/weft/*.h | sort -u >declared
    nm -DP --defined-only "$STAGE_LIB"/weft/lib*.so | cut -d' ' -f1 | sort -u -o declared declared -
    nm -DuP "$STAGE_LIB"/weft/*.so | grep -oE '^weft_\w+' | sort -u >needed
    [[ -s needed ]]
    expect_no_output comm -13 declared needed
}

# Any component may need the collectives, and messages and cards that block, and tasks that call the
# program; a `describe` needs the label.
test_installed_headers_declare_nothing_that_no_component_calls() {
    local headers=("$(mpicc --showme:incdirs)"/weft/*.h)
    grep -ohP '^(?!typedef)[a-z][\w *]*\b\Kweft_\w+(?=\()' "${headers[@]}" | sort -u >declared
    grep -ohP '^ .*' "${headers[@]}" | grep -oP '\bweft_\w+(?=\()' >called
    grep -rohE '\<weft_\w+' "$SOURCE_TREE"/{components,examples} --include='*.[ch]' >>called
    printf 'weft_%s\n' allgather barrier card_fetch defer object_label pml_{receive,send} \
        request_then >>called
    sort -u -o called called
    expect_no_output comm -23 declared called
}

# Some components share their names with words of MPI's own: MPI_COMM_SELF and windows.
test_the_core_names_no_component() {
    local names
    cd "$SOURCE_TREE"
    names=$(printf '%s\n' components/*/*/ | cut -d/ -f3 | grep -vxE 'self|window' | paste -sd'|')
    expect_contains "$names" pmi1
    expect_no_match -rnP --include='*.[ch]' "^(?!.*(WEFT_PARAM_|\.initial)).*\"(\w+[/_])?($names)\"" \
        framework
}

run_cases
