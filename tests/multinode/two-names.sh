#!/bin/bash
# One host that a launcher takes for two nodes, in a network namespace with loopback alone.
# shellcheck source=network.sh disable=SC2016
source "$SOURCE_TREE/tests/multinode/network.sh"

# on_two_names COMMAND...: runs two ranks under each name, and has coll/sm attach at once.
on_two_names() {
    need mpiexec.hydra ip
    unshare -rn true || skip "this user cannot make a network namespace"
    WEFT_MCA_coll_base_attach_after=1 succeeds unshare -rn sh -c 'ip link set lo up && exec "$@"' - \
        timeout 60 mpiexec.hydra -launcher fork -localhost 127.0.0.1 -hosts ash:2,elm:2 -n 4 "$@"
}

test_each_name_has_its_own_shared_memory() {
    mpicc -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/resources/shared_file.c" \
        -o shared_file
    on_two_names ./shared_file two_nodes
}

test_a_leader_without_memory_leaves_nobody_waiting() {
    mpicc -D_GNU_SOURCE -I"$SOURCE_TREE/tests" \
        "$SOURCE_TREE"/tests/sanitizers/faults/{collective,fault}.c -o collective
    on_two_names ./collective two_nodes
}

test_collectives_on_two_levels() {
    mpicc -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/collectives/random.c" -o random
    on_two_names ./random 22 60
}

run_cases
