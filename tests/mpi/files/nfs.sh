#!/bin/bash
# Files on real NFS, in an emulated guest. Two mounts that share no cache stand for two nodes.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

PATH=$PATH:/usr/sbin:/sbin
tests=$BUILD_TREE/tests
export WEFT_MCA_component_path=$BUILD_TREE/components/.libs

if [[ ! ${IN_GUEST:-} ]]; then
    need exportfs rpc.nfsd rpc.mountd mount.nfs # Debian: nfs-kernel-server
    exec "$SOURCE_TREE/tests/harness/guest" bash "$0"
fi

start_server() {
    modprobe nfsd
    mount -t nfsd none /proc/fs/nfsd
    mount --mkdir -t tmpfs none /run/export
    exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:/run/export
    rpc.mountd --no-nfs-version 3
    rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10
}

# on_two_mounts succeeds|fails VERSION PROGRAM [ARGUMENT...]: in a folder of the case's own.
on_two_mounts() {
    local folder=${HOME##*/} mounts=/run/$2 program=("$tests/$3" "${@:4}") each
    mkdir "/run/export/$folder"
    for each in one other; do
        mount --mkdir -t nfs -o "vers=$2,nosharecache" "127.0.0.1:/$folder" "$mounts/$folder/$each"
    done
    "$1" "$MPIEXEC" --timeout 200 -n 2 --wdir "$mounts/$folder/one" "${program[@]}" : \
        -n 1 --wdir "$mounts/$folder/other" "${program[@]}"
}

test_caches() {
    on_two_mounts succeeds 4.2 mpi/files/caches
}

# NFS 4.1 has no fallocate.
test_caches_with_fallbacks() {
    WEFT_MCA_sharedfp=lockedfile on_two_mounts succeeds 4.1 mpi/files/caches
}

# These two show that the mounts are as incoherent as the other cases assume.
test_posix_loses_data() {
    WEFT_MCA_fs=posix on_two_mounts fails 4.2 mpi/files/caches data
    expect_contains "$err" "expected found[at] =="
}

test_posix_misses_a_new_name() {
    WEFT_MCA_fs=posix on_two_mounts fails 4.2 mpi/files/caches names
    expect_contains "$err" "MPI_File_open"
}

test_views() {
    FILES_NEED_SYNC=1 on_two_mounts succeeds 4.2 mpi/files/views 10
}

set -e
# A delegation would tell both mounts of each other's changes, since they are one client.
echo 0 >/proc/sys/fs/leases-enable
start_server
set +e
run_cases
