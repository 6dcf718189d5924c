#!/bin/bash
# How mpiexec passes input and output on.
# shellcheck source=../harness/common.sh disable=SC2016 # the ranks' shells expand the variables
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

test_one_rank_gets_standard_input() {
    succeeds mpiexec -n 3 --tag-output cat <<<hello
    expect_equal "$out" "[1,0]<stdout>:hello"
    succeeds mpiexec -n 3 --stdin 2 --tag-output cat <<<hello
    expect_equal "$out" "[1,2]<stdout>:hello"
    succeeds mpiexec -n 3 --stdin none cat <<<hello
    expect_equal "$out" ""
}

test_output_and_error_stay_apart() {
    succeeds mpiexec -tag-output sh -c 'echo one; echo two >&2; echo three'
    expect_equal "$out" $'[1,0]<stdout>:one\n[1,0]<stdout>:three'
    expect_equal "$err" "[1,0]<stderr>:two"
}

# awk writes in blocks, which end in the middle of lines.
test_lines_never_mix_and_none_is_lost() {
    local writer='BEGIN { for (i = 0; i < 20000; i++) print ENVIRON["PMI_RANK"], i, "end" }'
    mpiexec -n 4 awk "$writer" | { sleep 0.1 && cat; } >lines
    expect_equal "$(awk 'NF == 3 && $2 == seen[$1]++ { good++ } END { print good, NR }' lines)" \
        "80000 80000"
}

test_lines_longer_than_a_pipe_stay_whole() {
    mpiexec -n 3 sh -c 'head -c 300000 /dev/zero | tr "\0" $PMI_RANK; echo' | cat >lines
    expect_equal "$(tr -s 012 <lines | sort | paste -sd,) $(wc -c <lines)" "0,1,2 900003"
}

test_bytes_pass_unchanged() {
    mpiexec cat <"$STAGE_BIN/mpiexec" >copy
    cmp copy "$STAGE_BIN/mpiexec"
}

test_a_partial_line_appears_at_exit() {
    succeeds mpiexec -n 2 printf partial
    expect_equal "$out" $'partial\npartial'
}

test_a_partial_line_appears_after_silence() {
    start mpiexec sh -c 'printf "name? "; until [ -e answered ]; do sleep 0.05; done; echo ok'
    eventually grep -qs 'name? ' out
    touch answered
    finish
    expect_equal "$status $out" "0 name? ok"
}

test_a_progress_line_appears_while_it_is_redrawn() {
    start mpiexec sh -c 'until [ -e seen ]; do printf "\rworking"; sleep 0.02; done; echo'
    eventually grep -qs working out
    touch seen
    finish
    expect_equal "$status $(wc -l <out)" "0 1"
}

test_a_slow_filter_may_finish() {
    succeeds mpiexec -n 2 bash -c 'exec > >(sleep 1.7; cat); echo result'
    expect_equal "$out$err" $'result\nresult'
}

test_what_holds_the_output_too_long_is_named() {
    MPIEXEC_OUTPUT_WAIT=0.2 succeeds mpiexec sh -c 'sleep 60 & echo $!'
    kill "$out"
    expect_contains "$err" "left running: " " ($out)"
}

test_mpi_init_sets_only_the_default_buffering_of_our_pipe() {
    local how
    use_program buffering
    for how in untouched:lines used:lines full:blocks own:blocks; do
        succeeds mpiexec ./buffering "${how%:*}"
        expect_equal "${how%:*}:$err" "$how"
    done
    succeeds mpiexec sh -c './buffering untouched >file'
    expect_equal "$err" blocks
}

test_mpiexec_may_start_without_standard_descriptors() {
    use_pi
    mpiexec -n 2 sh -c 'cat; echo lost; echo lost >&2; ./pi >>result' <&- >&- 2>&-
    expect_contains "$(<result)" "pi is 3.1415926536"
}

test_a_closed_pipe_ends_the_job() {
    timeout 20 mpiexec -n 2 yes | head -n 1 >first
    expect_equal "${PIPESTATUS[0]} $(<first)" "141 y"
    timeout 20 mpiexec sh -c 'echo y; sleep 60' | head -n 1 >first
    expect_equal "${PIPESTATUS[0]} $(<first)" "141 y"
}

test_a_full_disk_is_a_failure() {
    expect_status 1 sh -c 'mpiexec echo lost >/dev/full'
    expect_contains "$err" "No space left"
}

run_cases
