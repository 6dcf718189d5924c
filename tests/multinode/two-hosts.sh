# shellcheck shell=bash
# Two hosts, ash and elm, as network namespaces joined by one cable. A script that sources this
# starts again inside namespaces of its own, so it reaches no other network, and whatever it starts
# ends with it.
if [[ ! ${IN_OWN_NAMESPACES:-} ]]; then
    isolate=(unshare --net --mount --pid --fork --mount-proc --kill-child)
    ((EUID == 0)) || isolate+=(--map-root-user)
    if ! "${isolate[@]}" ip link add type veth; then
        echo "this needs iproute2, and the right to make namespaces"
        exit 77
    fi
    IN_OWN_NAMESPACES=$EUID exec "${isolate[@]}" bash "$0" "$@"
fi

# shellcheck source=network.sh
source "$SOURCE_TREE/tests/multinode/network.sh"

mount -t tmpfs none /run
mkdir -p /run/bin /run/shm/{ash,elm}
cp "$SOURCE_TREE/tests/multinode/ssh" /run/bin
PATH=/run/bin:$PATH
printf '127.0.0.1 localhost\n192.0.2.1 ash\n192.0.2.2 elm\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
# No launcher shall wait for a name server.
grep -v ^hosts: /etc/nsswitch.conf | cat - <(echo 'hosts: files') >/run/nsswitch.conf
mount --bind /run/nsswitch.conf /etc/nsswitch.conf

# on HOST COMMAND...
on() {
    ssh --exec "$@"
}

is_running() {
    [[ $(ip -n "$1" -brief link show "$2") == *' UP '* ]]
}

# add_cable INTERFACE ADDRESS-OF-ASH ADDRESS-OF-ELM
add_cable() {
    ip -n ash link add "$1" type veth peer name "$1" netns elm
    set_up ash "$1" "$2"
    set_up elm "$1" "$3"
    eventually is_running ash "$1"
    eventually is_running elm "$1"
}

# set_up HOST INTERFACE ADDRESS
set_up() {
    local at_once=()
    [[ $3 != *:* ]] || at_once=(nodad)
    ip -n "$1" link set "$2" addrgenmode none
    ip -n "$1" address add "$3" dev "$2" "${at_once[@]}"
    ip -n "$1" link set "$2" up
}

# Any commands that are given run before the cable is laid, so their interfaces are listed first.
# shellcheck disable=SC2120
make_hosts() {
    local host
    ip -all netns delete
    for host in ash elm; do
        ip netns add $host
        ip -n $host link set lo up
    done
    "$@"
    add_cable wire 192.0.2.1/24 192.0.2.2/24
    use_program peers
    # Neither host knows that the other's ranks use the same cores. This also tries every wake-up.
    mkdir -p .weft
    printf '%s = 0\n' wait_spin_us wait_yield_us >.weft/mca-params.conf
}

# Each rank tells its host, and how many share memory with it.
expect_two_and_two() {
    succeeds on ash timeout 60 "$@" ./peers greet
    expect_equal "$(sort <<<"$out")" "$(printf '%s:2 program 0\n' {0,1}'/4 ash' {2,3}'/4 elm')"
}

# passes TEST [ARGUMENT]..., under the words in `launch`.
# shellcheck disable=SC2154
passes() {
    WEFT_MCA_component_path=$BUILD_TREE/components/.libs \
        succeeds on ash timeout "${TEST_SECONDS:-120}" "${launch[@]}" "$BUILD_TREE/tests/$1" "${@:2}"
}

passes_the_mpi_tests() {
    expect_two_and_two "${launch[@]}"
    finalizes_well on ash timeout 60 "${launch[@]}"
    passes contract/pml "${WEFT_MCA_pml:-match}"
    expect_contains "$out" "ok a message outlives"
    passes mpi/messages/modes
    passes mpi/messages/matching 6
    passes mpi/messages/partitioned
    passes mpi/messages/stress 10 2
    passes mpi/collectives/corners
    passes mpi/collectives/random 21 80
    passes mpi/collectives/failure
    passes mpi/windows/accesses
    passes contract/osc p2p 20
    passes mpi/files/control
    passes mpi/files/representations
    passes mpi/files/views 20
    passes contract/sharedfp p2p 300
    WEFT_MCA_sharedfp=window passes contract/sharedfp window 300
}

# start_job RANKS COMMAND...: on ash, until every rank has announced itself.
start_job() {
    rm -f out
    start on ash timeout 60 "${@:2}"
    eventually has_lines "$1" out
}

# expect_end TEXT...: the job fails before its time is up, and says this.
# shellcheck disable=SC2120
expect_end() {
    finish
    [[ $status != 0 && $status != 124 ]] || fail "expected the job to fail by itself"
    expect_contains "$out$err" "$@"
}
