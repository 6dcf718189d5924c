#!/bin/bash
# How a job ends: the status, the message, the signals, and what is left afterwards.
# shellcheck source=../harness/common.sh disable=SC2016 # the ranks' shells expand the variables
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# expect_end STATUS MESSAGE HOW NUMBER
expect_end() {
    expect_status "$1" mpiexec --timeout 20 -n 3 ./behave "${@:3}"
    expect_contains "$err" "rank 2" "$2"
    expect_equal "$(wc -l <<<"$err") $(wc -l <<<"$out")" "1 3"
}

test_the_status_is_the_failure_s() {
    use_program behave
    expect_end 7 "exited with status 7" return 7
    expect_end 5 "status 5 without finalizing" exit 5
    expect_end 1 "status 0 without finalizing" exit 0
    expect_end 42 "MPI_Abort was called on MPI_COMM_WORLD with code 42" abort 42
    expect_end 1 "with code 256" abort 256
    expect_end 137 "killed by signal 9" raise 9
}

test_the_first_failure_counts() {
    expect_status 3 mpiexec sh -c 'until [ -e ready ]; do sleep 0.01; done; exit 3' : \
        sh -c 'trap "exit 4" TERM; touch ready; sleep 20 & wait'
    expect_equal "$err" "mpiexec: rank 0 (sh) exited with status 3"
}

test_a_rank_that_never_starts_mpi_is_not_awaited() {
    use_program behave
    expect_status 1 mpiexec --timeout 20 ./behave return : true
    expect_contains "$err" "rank 1" "without starting MPI"
}

test_a_script_may_run_two_programs_in_turn() {
    use_pi
    finds_pi mpiexec -n 3 sh -c './pi && ./pi'
    expect_equal "$(grep -c 'pi is' <<<"$out")" 2
}

# The second wrapper also puts a socket of its own where PMI_FD was.
test_a_wrapper_may_close_descriptors() {
    need python3
    use_pi
    use_program behave
    echo 'import subprocess, sys; subprocess.call(sys.argv[1:])' >close.py
    echo 'import os, socket, sys; own = socket.socket()
os.dup2(own.fileno(), int(os.environ["PMI_FD"])); os.execv(sys.argv[1], sys.argv[1:])' >reuse.py
    finds_pi mpiexec -n 3 sh -c 'python3 close.py ./pi && ./pi && python3 reuse.py ./pi'
    expect_equal "$(grep -c 'pi is' <<<"$out")" 3
    expect_status 42 mpiexec --timeout 20 -n 3 python3 close.py ./behave abort 42
}

test_a_rank_runs_one_mpi_program_at_a_time() {
    use_pi
    use_program behave
    expect_status 3 mpiexec --timeout 20 bash -c './behave pause > >(cat >first) &
        until [ -s first ]; do sleep 0.02; done
        ./pi {PMI_FD}>&- || exit 3'
    expect_contains "$err" "already runs an MPI program" WEFT_MCA_boot=singleton
}

test_the_end_is_sigterm_with_output_and_then_sigkill() {
    expect_status 3 timeout 20 mpiexec sh -c 'until [ -e ready ]; do sleep 0.01; done; exit 3' : \
        sh -c 'trap "echo last words" TERM; touch ready; while :; do sleep 60 & wait; done'
    expect_equal "$out" "last words"
}

test_timeout() {
    expect_status 124 mpiexec -n 2 --timeout 0.1 sleep 20
    expect_contains "$err" "timeout of 0.1 seconds"
    MPIEXEC_TIMEOUT=0.1 expect_status 124 mpiexec sleep 20
}

test_signals_reach_the_ranks() {
    local signal
    for signal in INT TERM; do
        rm -f out
        start mpiexec -n 2 sh -c "trap 'echo got $signal; exit' $signal; echo up; sleep 20 & wait"
        eventually has_lines 2 out
        kill -"$signal" "$started"
        finish
        expect_equal "$status" $((128 + $(kill -l "$signal")))
        expect_equal "$(grep -c "got $signal" out)" 2
    done
}

has_ended() {
    ! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$1/status"
}

parent_of() {
    awk '/^PPid/ { print $2 }' "/proc/$1/status"
}

# Each rank has a child of its own, too.
test_kill_9_leaves_nothing() {
    local victim process processes
    use_program behave
    mkdir temporary
    for victim in 0 1 2; do
        rm -f out
        TMPDIR=$HOME/temporary start mpiexec -n 2 sh -c 'sleep 60 & echo $!; exec ./behave pause'
        eventually has_lines 4 out
        process=$(awk '/^rank 1/ { print $NF }' out)
        expect_no_match -P ' rw-s [^/]* /(?!memfd:)' "/proc/$process/maps"
        mapfile -t processes < <(awk '{ print $NF }' out)
        processes=("$started" "$(parent_of "$process")" "$process" "${processes[@]}")
        kill -KILL "${processes[victim]}"
        finish
        expect_equal "$status" 137
        for process in "${processes[@]}"; do
            eventually has_ended "$process"
        done
        expect_no_output ls -A temporary
    done
}

run_cases
