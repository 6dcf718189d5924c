#!/bin/bash
# How btl/tcp finds a way between two hosts, and what it says when there is none.
# shellcheck source=two-hosts.sh
source "$SOURCE_TREE/tests/multinode/two-hosts.sh"

need mpiexec.hydra
job=(mpiexec --launcher mpiexec.hydra -H "ash,elm")

# connects_at ADDRESS-OF-ELM [MPIEXEC-OPTION]...
connects_at() {
    succeeds on ash timeout 60 "${job[@]}" --mca btl_base_verbose 1 "${@:2}" ./peers greet
    expect_contains "$err" "connected to rank 1 on elm at $1:"
}

# add_dead_end HOST INTERFACE ADDRESS: it is up, and leads nowhere.
add_dead_end() {
    ip -n "$1" link add "$2" type veth peer name "$2-end"
    ip -n "$1" link set "$2-end" up
    set_up "$@"
    eventually is_running "$1" "$2"
}

add_useless_interfaces() {
    add_dead_end ash docker0 172.17.0.1/16
    add_dead_end elm docker0 172.17.0.1/16
    add_dead_end ash unwired 198.51.100.1/24
    add_dead_end elm unwired 198.51.100.2/24
    add_cable unplugged 203.0.113.1/24 203.0.113.2/24
    ip -n ash link set unplugged down
}

test_container_bridges_and_dead_interfaces() {
    make_hosts add_useless_interfaces
    connects_at 192.0.2.2
    expect_two_and_two mpiexec --launcher mpiexec.hydra -H ash:2,elm:2
}

test_interfaces_by_name_and_by_range() {
    make_hosts
    add_cable fast 198.51.100.1/24 198.51.100.2/24
    add_cable six 2001:db8::1/64 2001:db8::2/64
    connects_at 198.51.100.2 --mca btl_tcp_if_include fast
    connects_at 198.51.100.2 --mca btl_tcp_if_include "absent, 198.51.96.0/21"
    connects_at 192.0.2.2 --mca btl_tcp_if_exclude fast,2001:db8::/32
    connects_at '[2001:db8::2]' --mca btl_tcp_if_exclude 0.0.0.0/0
    fails on ash timeout 60 "${job[@]}" --mca btl_tcp_if_include absent ./peers greet
    expect_contains "$err" "no live interface of" 'btl_tcp_if_include ("absent")'
}

test_one_host_under_two_names() {
    make_hosts
    succeeds on ash timeout 60 mpiexec.hydra -hosts ash,localhost -n 2 ./peers greet
    expect_contains "$out" "0/2 ash" "1/2 ash"
}

test_unreachable_peer() {
    make_hosts add_useless_interfaces
    fails on ash timeout 60 "${job[@]}" --mca btl_tcp_if_exclude wire --mca btl_tcp_timeout 2 \
        ./peers greet
    grep -qE 'cannot reach rank (0 on ash|1 on elm) over TCP; tried 198.51.100.[12]:[0-9]+ \(' <<<"$err"
}

# The launcher keeps a cable of its own, so that it can end the job.
cut_the_link() {
    make_hosts
    add_cable fast 198.51.100.1/24 198.51.100.2/24
    start_job 2 "${job[@]}" --mca btl_tcp_if_include fast --mca btl_tcp_timeout 2 ./peers "$1"
    ip -n elm link set fast down
    expect_end "lost the TCP connection to rank " " at 198.51.100." MPI_ERR_PROC_ABORTED
}

test_link_cut_in_traffic() {
    cut_the_link talk_for_ever
}

test_link_cut_in_silence() {
    cut_the_link listen_for_ever
}

run_cases
