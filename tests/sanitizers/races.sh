#!/bin/bash
# Under ThreadSanitizer: the tests that use threads, and jobs whose ranks are threads of one process,
# so that it also sees both ends of everything in shared memory.
# shellcheck source=../harness/variant.sh
source "$SOURCE_TREE/tests/harness/variant.sh"

export TSAN_OPTIONS=halt_on_error=1 TEST_SECONDS=600

# The sanitizer ignores fences, and gcc warns of that. Ignoring one can only add a report.
build_with_sanitizer() {
    configure_variant races CC='gcc -fsanitize=thread -Wno-tsan' --without-{libfabric,ucx,pmix} \
        --disable-{fortran,compat} CFLAGS='-O1 -g1'
    make_variant install
    PATH=$variant/prefix/bin:$PATH
}

test_threads() {
    build_with_sanitizer
    check_variant tests/mpi/messages/{overlap,stress,threads} tests/mpi/objects/communicators
    succeeds mpicc -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/messages/stress.c" -o stress
    for ranks in 2 4 16; do
        for single_copy in true false; do
            succeeds mpiexec -n $ranks --mca single_copy $single_copy ./stress $((160 / ranks)) 3
        done
    done
}

# A copy of a file that names a rank's own libraries, so that no variable is shared between ranks.
copy_for_rank() {
    sed "s/libweft\.so/libwef$1.so/g; s/libmpi_abi\.so/libmpi_ab$1.so/g; s/libltdl\.so/libltd$1.so/g" \
        "$2" >"rank$1/$3"
}

install_for_rank() {
    local file lib=$variant/prefix/lib ltdl
    mkdir -p "rank$1/weft"
    ltdl=$(ldd "$lib/libweft.so" | awk '/libltdl/ { print $3 }')
    for file in "$lib"/lib{weft,mpi_abi}.so.? "$ltdl"; do
        copy_for_rank "$1" "$file" "$(sed -E "s/.\.so/$1.so/" <<<"${file##*/}")"
    done
    for file in "$lib"/weft/*.so boot_threads.so; do
        copy_for_rank "$1" "$file" "weft/${file##*/}"
    done
}

# run_as_threads RANKS SOURCE [ARGUMENT]...
run_as_threads() {
    local rank
    succeeds mpicc -g -O1 -D_GNU_SOURCE -shared -fPIC -I"$SOURCE_TREE/tests" \
        "$SOURCE_TREE/tests/$2" -o program.so
    for ((rank = 0; rank < $1; rank++)); do
        copy_for_rank $rank program.so program.so
    done
    succeeds env LD_LIBRARY_PATH=rank0:rank1:rank2 ./ranks_as_threads "$1" "${@:3}"
}

test_shared_memory() {
    build_with_sanitizer
    local host=$SOURCE_TREE/tests/sanitizers/ranks_as_threads.c
    local compile=(gcc -fsanitize=thread -g -D_GNU_SOURCE -I"$variant/prefix/include" "$host")
    succeeds "${compile[@]}" -rdynamic -o ranks_as_threads
    succeeds "${compile[@]}" -DAS_COMPONENT -shared -fPIC -o boot_threads.so
    for rank in 0 1 2; do
        install_for_rank $rank
    done
    # One rank reads the loader's list while another loads a plugin, under a lock that the sanitizer
    # does not see.
    echo race:find_second_mpi >suppressions
    TSAN_OPTIONS+=:suppressions=$PWD/suppressions
    run_as_threads 2 mpi/messages/stress.c 150 1
    WEFT_MCA_single_copy=false WEFT_MCA_btl_sm_ring_size=16k run_as_threads 3 mpi/messages/stress.c
    run_as_threads 2 mpi/collectives/random.c
    run_as_threads 3 mpi/collectives/random.c
    run_as_threads 3 mpi/windows/accesses.c
}

run_cases
