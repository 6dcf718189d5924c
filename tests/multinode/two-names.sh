#!/bin/bash
# One host that a launcher takes for two nodes, in a network namespace with loopback alone.
# shellcheck source=network.sh disable=SC2016
source "$SOURCE_TREE/tests/multinode/network.sh"

test_each_name_has_its_own_shared_memory() {
    need mpiexec.hydra ip
    unshare -rn true || skip "this user cannot make a network namespace"
    mpicc -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/resources/shared_file.c" \
        -o shared_file
    WEFT_MCA_coll_base_attach_after=1 succeeds unshare -rn sh -c 'ip link set lo up && exec "$@"' - \
        timeout 20 mpiexec.hydra -launcher fork -localhost 127.0.0.1 -hosts ash:2,elm:2 -n 4 \
        ./shared_file two_nodes
}

run_cases
