#!/bin/bash
# mpiexec's command line: what it starts, where, and with which environment.
# shellcheck source=../harness/common.sh disable=SC2016 # the ranks' shells expand the variables
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# expect_lines "LINE,LINE" COMMAND...: the output, in sorted order.
expect_lines() {
    succeeds "${@:2}"
    expect_equal "$(sort <<<"$out" | paste -sd,)" "$1"
}

test_every_spelling_of_the_number_of_ranks() {
    local spelling
    for spelling in "-n 3" "-np 3" "--n 3" "--np 3" "--np=3"; do
        # shellcheck disable=SC2086
        expect_lines "0/3,1/3,2/3" mpiexec $spelling sh -c 'echo $PMI_RANK/$PMI_SIZE'
    done
    expect_lines "0,1" mpirun -n 2 sh -c 'echo $PMI_RANK'
}

test_each_option_takes_one_dash_or_two() {
    local dash
    for dash in - --; do
        expect_lines "[1,0]<stdout>:/ set" mpiexec "${dash}x" NEW=set "${dash}wdir" / \
            "${dash}mca" btl self "${dash}bind-to" none "${dash}map-by" slot "${dash}tag-output" \
            "${dash}timeout" 60 sh -c 'echo "$PWD $NEW"'
    done
}

test_several_programs_are_one_job() {
    expect_lines "a 0,b 1,b 2" mpiexec sh -c 'echo a $PMI_RANK' : -n 2 sh -c 'echo b $PMI_RANK'
    use_pi
    finds_pi mpiexec -n 2 ./pi : -n 1 ./pi
    expect_contains "$out" "rank 2 of 3"
}

test_arguments_arrive_as_they_are() {
    succeeds mpiexec printf '[%s]' -n '' 'a b' '$HOME;*' --help
    expect_equal "$out" '[-n][][a b][$HOME;*][--help]'
}

test_variables() {
    KEPT=1 expect_lines "1 a=b c ,1 a=b c own" mpiexec -x KEPT -x 'NEW=a=b c' \
        sh -c 'echo "$KEPT $NEW $OWN"' : -env OWN own sh -c 'echo "$KEPT $NEW $OWN"'
    succeeds mpiexec -x UNSET true
    expect_contains "$err" "-x UNSET has no effect"
}

test_working_folder() {
    mkdir 'a b'
    expect_lines "$HOME,$HOME/a b" mpiexec -wdir 'a b' pwd : pwd
    expect_status 2 mpiexec --wdir nowhere pwd
    expect_contains "$err" '"nowhere" (-wdir): No such file'
}

test_a_parameter_beats_the_environment() {
    use_pi
    WEFT_MCA_btl=nothing finds_pi mpiexec -n 2 -mca btl self,sm ./pi
    fails mpiexec -n 4 --mca btl self,tpc ./pi
    expect_contains "$err" '--mca btl' '"tpc"'
    expect_equal "$(wc -l <<<"$err")" 1
}

test_explain_has_a_line_for_each_framework() {
    use_pi
    finds_pi mpiexec -n 4 --explain --mca btl self,sm ./pi
    expect_contains "$err" "boot: chose pmi1 (priority 50); " "; singleton was not needed" \
        "pml: chose match" "btl: chose self" " sm (priority" "weft: coll: "
    expect_equal "$(cut -d: -f2 <<<"$err" | sort | paste -sd,)" " abi, boot, btl, coll, pml"
    finds_pi mpiexec -explain --mca btl ^sm ./pi
    expect_contains "$err" "sm is excluded by"
}

test_no_flag_is_needed_for_many_ranks_and_those_of_open_mpi_are_taken() {
    use_pi
    finds_pi mpiexec -n $(($(nproc) + 1)) ./pi
    finds_pi mpiexec --allow-run-as-root --oversubscribe --map-by :OVERSUBSCRIBE -n 3 ./pi
}

test_a_program_runs_alone_as_one_rank() {
    use_pi
    finds_pi ./pi
    expect_contains "$out" "rank 0 of 1"
}

test_mistakes_are_named() {
    local arguments complaint
    while IFS='|' read -r arguments complaint; do
        # shellcheck disable=SC2086
        expect_status 2 mpiexec $arguments
        expect_contains "$err" "$complaint"
    done <<'END'
|no program to run
-n 2 true :|no program to run after a colon
-n|-n must be followed by N
-n 0 true|(-n) is "0"
-n 2x true|(-n) is "2x"
-n 99999999999999999999 true|from 1 to
--timout 1 true|Did you mean --timeout?
--timeout soon true|"soon"
--tag-output=1 true|takes no value
--mca btl=self true|"btl=self" is no name
--bind-to cor true|no level "cor"
--map-by core:sideways true|no modifier "sideways"
-n 2 --stdin 2 true|ranks 0 to 1
END
}

test_too_many_ranks_are_refused_before_any_starts() {
    expect_status 1 bash -c 'ulimit -n 64; mpiexec -n 100 touch started'
    expect_contains "$err" "ulimit -n"
    [[ ! -e started ]]
}

test_a_program_that_cannot_run_is_one_message() {
    expect_status 127 mpiexec -n 4 no-such-program
    expect_equal "$err" \
        'mpiexec: cannot run "no-such-program": not found on the PATH or in the working folder'
    printf '#!/bin/sh\r\ntrue\r\n' >script
    expect_status 126 mpiexec -n 4 ./script
    expect_equal "$err" 'mpiexec: cannot run "./script": Permission denied'
    chmod +x script
    expect_status 127 mpiexec -n 4 ./script
    expect_contains "$err" CRLF
    expect_equal "$(wc -l <<<"$err")" 1
}

needs_binding() {
    ldd "$STAGE_BIN/mpiexec" | grep -q hwloc || skip "mpiexec was built without hwloc"
}

# expect_plan "PROCESSORS PROCESSORS" OPTION...: on two packages of two cores of two threads.
expect_plan() {
    HWLOC_SYNTHETIC='package:2 core:2 pu:2' succeeds mpiexec --report-bindings "${@:2}" true
    expect_equal "$(awk '{ print $NF }' <<<"$err" | paste -sd' ')" "$1"
}

test_plans_of_binding() {
    needs_binding
    expect_plan "0-3 4-7" -n 2
    expect_plan "0-1 2-3 4-5 6-7" -n 4
    expect_plan "0-1 2-3" -n 2 -bind-to core
    expect_plan "0 1 2" -n 3 --bind-to hwthread
    expect_plan "0-1 4-5 2-3" -n 3 --map-by socket --bind-to core
    expect_plan "0-3 4-7" -map-by ppr:1:package:PE=2
    expect_plan "bound bound" -n 2 --bind-to none
}

test_ranks_are_bound_within_the_given_mask() {
    needs_binding
    need taskset
    (($(nproc) > 1)) || skip "there is one processor"
    local mask=(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status) all last
    all=$("${mask[@]}") last=${all##*[,-]}
    succeeds mpiexec -n 2 "${mask[@]}"
    expect_equal "$(sort -u <<<"$out" | grep -cvx "$all")" 2
    succeeds mpiexec -n $(($(nproc) + 1)) "${mask[@]}"
    expect_equal "$(sort -u <<<"$out")" "$all"
    expect_lines "$last,$last" taskset -c "$last" mpiexec -n 2 --bind-to core "${mask[@]}"
}

test_hwloc_loads_no_plugin() {
    needs_binding
    LD_DEBUG=files succeeds mpiexec -n 2 --bind-to core sh -c 'echo "${HWLOC_PLUGINS_PATH-unset}"'
    expect_contains "$err" libhwloc
    expect_lacks "$err" /hwloc/hwloc_
    expect_equal "$out" $'unset\nunset'
}

test_the_manual_has_every_option() {
    local option manual
    manual=$(sed 's/\\-/-/g' "$STAGE_MAN/man1/mpiexec.1")
    succeeds mpiexec --help
    expect_contains "$out" "--timeout SECONDS"
    while read -r option; do
        expect_contains "$manual" "$option"
    done < <(grep -oE '^  -[-a-zA-Z]+' <<<"$out")
}

run_cases
