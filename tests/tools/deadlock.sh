#!/bin/bash
# The report of a job that is stuck, and its silence about jobs that only seem so.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

export WEFT_MCA_port_address=127.0.0.1

before_cases() {
    use_program stuck
}

# is_stuck RANKS ARGUMENT...
is_stuck() {
    use_program stuck
    expect_status 1 mpiexec --timeout 30 -n "$1" ./stuck "${@:2}"
    [[ $err == deadlock* ]] || fail "expected a report that starts with deadlock"
}

is_not_stuck() {
    use_program stuck
    succeeds mpiexec --timeout 30 -n 2 ./stuck "$@"
    expect_equal "$err" ""
}

test_a_ring_of_receives() {
    needs_source_lines
    is_stuck 3 ring
    local call
    call="MPI_Recv at $(line_of stuck receive) waits for a receive from rank"
    expect_equal "${err#*$'\n'}" "  rank 0: $call 1 with tag 7 on MPI_COMM_WORLD
  rank 1: $call 2 with tag 7 on MPI_COMM_WORLD
  rank 2: $call 0 with tag 7 on MPI_COMM_WORLD
  cycle: rank 0 -> rank 1 -> rank 2 -> rank 0"
}

test_without_debug_information_there_is_an_address() {
    needs_source_lines
    need addr2line strip
    use_program stuck
    strip -o bare stuck
    expect_status 1 mpiexec --timeout 30 ./bare ring
    expect_contains "$err" "cycle: rank 0 -> rank 0"
    [[ $err =~ \ at\ bare\+(0x[0-9a-f]+)\  ]] || fail "expected an address"
    expect_contains "$(addr2line -e stuck "${BASH_REMATCH[1]}")" "$(line_of stuck receive)"
}

test_ranks_in_one_state_share_a_line() {
    needs_source_lines
    is_stuck 6 barrier
    expect_contains "$err" "ranks 0-1,3-5: MPI_Barrier at $(line_of stuck barrier) waits for" \
        "other ranks of MPI_COMM_WORLD" "rank 2: MPI_Recv" "from any rank" "no cycle"
}

test_a_wait_for_a_rank_that_is_finalizing() {
    is_stuck 2 finalized
    expect_contains "$err" "rank 0: MPI_Waitall" "rank 1: MPI_Finalize" \
        "a receive from rank 1 with any tag on %s?rank 9, a send to rank 1 with tag 3" \
        "cycle: rank 0 -> rank 1 -> rank 0"
}

test_a_wait_for_a_rank_that_has_ended() {
    is_stuck 2 ended
    expect_contains "$err" "rank 1: ended" "rank 0 waits for rank 1, which has ended"
}

test_finalize() {
    is_stuck 2 finalize
    expect_contains "$err" "rank 0: MPI_Finalize at" "a send to rank 1 with tag 5" "cycle: rank 0"
}

test_window_locks() {
    is_stuck 2 locks
    expect_contains "$err" "rank 0: MPI_Win_lock at" "the exclusive lock on rank 1 of ledger" \
        "cycle: rank 0 -> rank 1 -> rank 0"
}

test_fence_and_exposure() {
    is_stuck 2 fence
    expect_contains "$err" "rank 0: MPI_Win_fence at" "waits for other ranks of the window" \
        "waits for MPI_Win_complete by rank 0 of ledger" "cycle: rank 0 -> rank 1 -> rank 0"
}

test_the_other_waits() {
    is_stuck 5 other_waits
    expect_contains "$err" "rank 0: MPI_Wait at" "other ranks of MPI_COMM_WORLD" \
        "a partitioned receive from rank 0 with tag 6" \
        "rank 2: MPI_File_write_ordered at" "other ranks of the file" \
        "rank 3: MPI_Buffer_detach at" "a buffered send to rank 0 with tag 4" \
        "rank 4: MPI_Comm_create_from_group at"
}

test_over_tcp() {
    WEFT_MCA_btl=self,tcp is_stuck 2 ring
    expect_contains "$err" "cycle: rank 0 -> rank 1 -> rank 0"
}

test_unreceived_messages_are_not_in_flight() {
    is_stuck 2 wrong_tags
    WEFT_MCA_btl=self,tcp is_stuck 2 wrong_tags
}

# UCX has a thread of its own, which prevents no verdict.
test_over_ucx() {
    [[ -f $STAGE_LIB/weft/pml_ucx.so ]] || skip "pml/ucx is not built"
    WEFT_MCA_pml=ucx is_stuck 2 wrong_tags multiple
}

test_over_pml_ofi() {
    [[ -f $STAGE_LIB/weft/pml_ofi.so ]] || skip "pml/ofi is not built"
    FI_PROVIDER=tcp WEFT_MCA_pml=ofi is_stuck 2 wrong_tags multiple
}

test_idle_openmp_threads_do_not_count() {
    mpicc -fopenmp -pthread -o stuck "$SOURCE_TREE/tests/tools/fixtures/stuck.c" || skip "no OpenMP"
    ldd stuck | grep -q libgomp || skip "this is not GCC's OpenMP"
    expect_status 1 mpiexec --timeout 30 -n 2 ./stuck openmp_pool multiple
    expect_contains "$err" "deadlock: "
}

test_without_proof_the_picture_shows_once_and_the_job_goes_on() {
    use_program stuck
    succeeds mpiexec --timeout 30 --mca deadlock_warn_after 1 -n 2 ./stuck late_thread multiple
    expect_equal "$(grep -c "there is no proof" <<<"$err")" 1
    expect_contains "$err" "(other threads are outside MPI)"
}

test_every_thread_waits() {
    is_stuck 2 threads multiple
    expect_contains "$err" "MPI_Probe at" "MPI_Recv at" "in another thread"
}

test_threads_that_may_not_call_mpi_do_not_count() {
    is_stuck 2 thread_pool
}

test_a_spawned_job() {
    is_stuck 1 spawned
    expect_contains "$err" "cycle: rank 0 -> rank 0 of job 2 -> rank 0"
}

test_it_can_be_switched_off() {
    use_program stuck
    expect_status 124 mpiexec --timeout 3 --mca deadlock off -n 2 ./stuck ring
    expect_lacks "$err" deadlock
}

test_no_alarm_for_a_rank_that_sleeps_outside_mpi() {
    is_not_stuck sleeper
}

test_no_alarm_for_a_rank_that_computes() {
    is_not_stuck computer
}

# is_slow_but_not_stuck MPIEXEC-OPTION...: a new network namespace lets 2 kB through each second.
is_slow_but_not_stuck() {
    local slowly=(unshare --map-root-user --net sh -c 'ip link set lo up mtu 1500 &&
        tc qdisc add dev lo root tbf rate 16kbit burst 2k latency 60s && exec "$@"' sh)
    "${slowly[@]}" true || skip "a slow network cannot be made here"
    use_program stuck
    succeeds "${slowly[@]}" mpiexec --timeout 60 -n 2 "$@" ./stuck slow_message
    expect_equal "$out/$err" "slow/"
}

test_no_alarm_for_bytes_in_a_socket() {
    is_slow_but_not_stuck --mca btl self,tcp
}

test_no_alarm_for_a_slow_message_of_ucx() {
    [[ -f $STAGE_LIB/weft/pml_ucx.so ]] || skip "pml/ucx is not built"
    UCX_TLS=tcp,self is_slow_but_not_stuck --mca pml ucx
}

test_no_alarm_for_a_slow_message_of_pml_ofi() {
    [[ -f $STAGE_LIB/weft/pml_ofi.so ]] || skip "pml/ofi is not built"
    FI_PROVIDER=tcp is_slow_but_not_stuck --mca pml ofi
}

test_no_alarm_for_a_slow_rendezvous_of_ucx() {
    [[ -f $STAGE_LIB/weft/pml_ucx.so ]] || skip "pml/ucx is not built"
    UCX_TLS=tcp,self UCX_RNDV_THRESH=1000 is_slow_but_not_stuck --mca pml ucx
}

test_no_alarm_while_connections_are_made() {
    local crowded=(unshare --map-root-user --net sh -c 'ip link set lo up &&
        echo 1 >/proc/sys/net/core/somaxconn && exec "$@"' sh)
    "${crowded[@]}" true || skip "a network namespace cannot be made here"
    use_program stuck
    succeeds "${crowded[@]}" mpiexec --timeout 60 -n 8 --mca btl self,tcp ./stuck slow_connection
}

test_no_alarm_for_a_generalized_request() {
    is_not_stuck late_completion
}

test_no_alarm_for_a_thread_outside_mpi() {
    is_not_stuck late_thread multiple
}

test_no_alarm_for_a_stopped_rank() {
    use_program stuck
    start mpiexec --timeout 30 -n 2 ./stuck stopped
    eventually has_lines 1 out
    sleep 3
    kill -URG "$started"
    eventually grep -q "rank 1: stopped" err
    kill -CONT "$(<out)"
    finish
    expect_equal "$status" 0
}

# shows_on_request TEXT
shows_on_request() {
    kill -URG "$started"
    grep -qsF "$1" err
}

test_no_alarm_under_a_debugger() {
    need strace
    strace -o /dev/null true || skip "this system allows no tracing"
    use_program stuck
    start mpiexec --timeout 60 ./stuck ring : strace -o /dev/null ./stuck ring
    eventually shows_on_request "(a debugger is attached)"
    sleep 3
    kill "$started"
    finish
    expect_equal "$status" 143
}

test_no_alarm_for_a_connected_job() {
    use_program stuck
    start mpiexec --timeout 30 -n 2 ./stuck server
    eventually has_lines 1 out
    sleep 2.5
    PORT=$(<out) succeeds mpiexec --timeout 30 ./stuck client
    finish
    expect_equal "$status $err" "0 "
}

test_a_signal_and_the_timeout_show_a_job_that_is_alive() {
    needs_source_lines
    use_program stuck
    start mpiexec --timeout 3 -n 3 ./stuck alive
    eventually shows_on_request "ranks 1-2: MPI_Recv"
    finish
    expect_equal "$status" 124
    expect_contains "${err#*timeout of 3 seconds}" \
        "rank 0: running; the latest call is MPI_Barrier at $(line_of stuck latest)" \
        "ranks 1-2: MPI_Recv at $(line_of stuck receive) waits for a receive from rank 0"
}

run_cases_at_once
