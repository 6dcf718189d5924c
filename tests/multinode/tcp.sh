#!/bin/bash
# btl/tcp on loopback.
# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

job=(mpiexec --timeout 60 --mca btl "self,tcp")

start_waiting_job() {
    use_program peers
    start "${job[@]}" -n 2 "$@" ./peers wait_for_files
    eventually has_lines 2 out
}

finish_waiting_job() {
    touch first second
    finish
    expect_equal "$status:$err" 0:
}

test_one_node_listens_on_loopback_alone() {
    need ss
    start_waiting_job
    [[ $(listeners_of 0) =~ ^127\.0\.0\.1:[0-9]+$ ]] || fail "it listens at $(listeners_of 0)"
    succeeds ss -Htnp state established
    expect_lacks "$out" "pid=$(process_of 0),"
    finish_waiting_job
}

test_ranks_that_connect_at_once_keep_one_connection() {
    use_program peers
    succeeds "${job[@]}" -n 6 --mca btl_base_verbose 1 ./peers greet
    expect_equal "$(grep -c 'connected to rank' <<<"$err")" 30
}

test_connections_without_the_secret_do_not_disturb_the_job() {
    local port idle
    need ss
    start_waiting_job
    for port in $(listeners_of 0) $(listeners_of 1); do
        head -c 32 /dev/zero >"/dev/tcp/127.0.0.1/${port#*:}"
        head -c 5000 /dev/urandom >"/dev/tcp/127.0.0.1/${port#*:}"
        for _ in {1..150}; do
            exec {idle}<>"/dev/tcp/127.0.0.1/${port#*:}"
        done
        printf GET >&"$idle"
    done
    finish_waiting_job
}

test_burst_arrives_without_its_senders_help() {
    use_program peers
    succeeds "${job[@]}" -n 2 ./peers burst
}

test_port_range() {
    local first=$((20000 + RANDOM % 10000)) port
    need ss
    start_waiting_job --mca btl_tcp_port_min $first --mca btl_tcp_port_range 50
    for port in "$(listeners_of 0)" "$(listeners_of 1)"; do
        ((${port#*:} >= first && ${port#*:} < first + 50)) || fail "$port is out of range"
    done
    fails "${job[@]}" -n 1 --mca btl_tcp_port_min "${port#*:}" --mca btl_tcp_port_range 1 ./peers greet
    expect_contains "$err" "no TCP port from ${port#*:} to ${port#*:} is free" btl_tcp_port_range
    finish_waiting_job
}

test_malformed_interface_lists() {
    local word
    use_program peers
    for word in 10.1.0.0/33 10.1.0/16 10.1.0.0/ 300.1.1.1 fd00::/129 eth0/8; do
        fails "${job[@]}" -n 1 --mca btl_tcp_if_exclude "lo,$word" ./peers greet
        expect_contains "$err" "btl_tcp_if_exclude has \"$word\", which is neither"
    done
}

test_dead_peer() {
    use_program peers
    start "${job[@]}" -n 2 "${hiding_deaths[@]}" ./peers listen_for_ever
    eventually has_lines 2 out
    kill -KILL "$(process_of 1)"
    finish
    expect_contains "$err" "MPI_Recv: lost the TCP connection to rank 1 on $HOSTNAME at 127.0.0.1:" \
        MPI_ERR_PROC_ABORTED
}

test_peer_that_dies_after_a_long_wait() {
    use_program peers
    fails "${job[@]}" -n 2 "${hiding_deaths[@]}" ./peers die_after_idling
    expect_contains "$err" "MPI_Recv: lost the TCP connection to rank 1"
}

run_cases
