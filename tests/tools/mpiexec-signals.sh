#!/bin/bash
# Process groups, the signals that mpiexec passes on, and the terminal.
# shellcheck source=../harness/common.sh disable=SC2016 # the ranks' shells expand the variables
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

before_cases() {
    use_program signalled
}

test_kill_0_in_a_rank_spares_the_script() {
    succeeds setsid -w sh -c 'mpiexec sh -c "kill 0"; echo "status $?"'
    expect_equal "$out" "status 143"
    expect_contains "$err" "rank 0 (sh) was killed by signal 15"
}

# expect_once PREFIX COMMAND...: PREFIX is - to signal the process group.
expect_once() {
    rm -f out
    start setsid mpiexec --timeout 30 -n 2 "${@:2}"
    eventually has_lines 2 out
    kill -USR1 -- "$1$started"
    eventually has_lines 4 out
    kill -TERM -- "$1$started"
    finish
    expect_equal "$status $(sort <<<"$out" | uniq -c | xargs)" \
        "143 2 checkpoint 2 got 10 2 got 15 2 up"
}

test_a_signal_arrives_once() {
    use_program signalled
    expect_once "" ./signalled
    expect_once - ./signalled
}

# SIGTERM ends the script, and its program goes on to the checkpoint.
test_a_signal_arrives_once_behind_a_script() {
    use_program signalled
    expect_once "" sh -c 'trap : USR1; ./signalled; exit $?'
}

test_timeout_s_two_signals_are_one() {
    use_program signalled
    start timeout 60 mpiexec -n 2 ./signalled
    eventually has_lines 2 out
    kill -ALRM "$started"
    finish
    expect_equal "$status $(grep -c checkpoint out) $(grep -c got out)" "124 2 2"
}

stubborn=(sh -c 'trap "echo no" TERM; echo up; while :; do sleep 600 & wait; done')

test_the_grace_can_be_set() {
    MPIEXEC_GRACE=600 start mpiexec --grace 0.2 "${stubborn[@]}"
    eventually has_lines 1 out
    kill -TERM "$started"
    finish
    expect_contains "$status $err" 143 "have not ended within 0.2 seconds"
}

test_a_second_signal_ends_the_grace() {
    start mpiexec --grace 60 "${stubborn[@]}"
    eventually has_lines 1 out
    kill -TERM "$started"
    eventually has_lines 2 out
    sleep 0.3
    kill -TERM "$started"
    finish
    expect_equal "$status $err" "143 mpiexec: ending the job on signal 15 (Terminated)"
}

test_an_abort_ends_the_grace() {
    use_program signalled
    start mpiexec --grace 60 -n 2 ./signalled abort
    eventually has_lines 2 out
    kill -TERM "$started"
    finish
    expect_equal "$status $err" "143 mpiexec: ending the job on signal 15 (Terminated)"
}

on_a_terminal() {
    need python3
    use_program signalled
    succeeds python3 "$SOURCE_TREE/tests/tools/fixtures/terminal.py" "$1"
}

test_a_rank_reads_the_terminal() { on_a_terminal reading; }
test_unread_input_stays_for_the_shell() { on_a_terminal typing_ahead; }
test_ctrl_c() { on_a_terminal interrupting; }
test_ctrl_z_and_fg() { on_a_terminal suspending; }
test_a_background_job_stops_to_read() { on_a_terminal background; }
test_a_pager_shares_the_terminal() { on_a_terminal paging; }

run_cases_at_once
