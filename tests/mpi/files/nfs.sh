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

# on_two_mounts VERSION PROGRAM [ARGUMENT...]
on_two_mounts() {
    local each
    for each in one other; do
        mountpoint -q "/run/$1/$each" ||
            mount --mkdir -t nfs -o "vers=$1,nosharecache" 127.0.0.1:/ "/run/$1/$each"
    done
    succeeds "$MPIEXEC" --timeout 200 -n 2 --wdir "/run/$1/one" "$tests/$2" "${@:3}" : \
        -n 1 --wdir "/run/$1/other" "$tests/$2" "${@:3}"
}

test_caches() {
    on_two_mounts 4.2 mpi/files/caches
}

test_caches_without_fallocate() {
    on_two_mounts 4.1 mpi/files/caches
}

test_views() {
    on_two_mounts 4.2 mpi/files/views 10
}

test_shared_pointer_in_a_side_file() {
    WEFT_MCA_sharedfp=lockedfile TEST_RULE_SECONDS=100 on_two_mounts 4.2 contract/sharedfp lockedfile 100
}

set -e
# A delegation would tell both mounts of each other's changes, since they are one client.
echo 0 >/proc/sys/fs/leases-enable
start_server
set +e
run_cases
