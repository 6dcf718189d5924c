#!/bin/bash
# Files on a file system that is full, read-only or incoherent. Each has a namespace of its own.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

program=$BUILD_TREE/tests/mpi/files/surroundings
export WEFT_MCA_component_path=$BUILD_TREE/components/.libs
job=("$MPIEXEC" --timeout 60 -n 3)

# on_small_disk ro|rw COMMAND...: there, disk/ holds 1 MiB, and a file "old".
on_small_disk() {
    mkdir -p disk
    unshare -rm mount -t tmpfs none disk || skip "this user cannot mount in a namespace"
    # shellcheck disable=SC2016
    succeeds unshare -rm sh -ec 'mount -t tmpfs -o size=1m none disk; echo abc >disk/old
        mount -o "remount,$0" disk; exec "$@"' "$@"
}

test_full_disk() {
    on_small_disk rw "${job[@]}" "$program" fill disk/data
}

test_read_only_disk() {
    on_small_disk ro "${job[@]}" "$program" create disk/data
    on_small_disk ro "${job[@]}" "$program" read disk/old
    expect_equal "$out" "a sm worked"
    on_small_disk ro "${job[@]}" --mca sharedfp lockedfile "$program" read disk/old
    expect_equal "$out" "a none failed"
    expect_contains "$err" "lockedfile declined" "Read-only file system"
}

# Two FUSE mounts of one folder have a cache each, and share no locks, as two careless nodes would.
# As on NFS, an open sees the file's present size, unless ATTRIBUTE_SECONDS is set. FOLDERS says
# where each rank runs. A rank in real/ is like one on the NFS server.
on_two_mounts() {
    local folder ranks=()
    for folder in ${FOLDERS:-one one other}; do
        ranks+=(: -n 1 --wdir "$folder" "$@")
    done
    # shellcheck disable=SC2016
    succeeds unshare -m sh -c 'for each in one other; do
        bindfs -o attr_timeout=${ATTRIBUTE_SECONDS:-0},entry_timeout=0,negative_timeout=${NEGATIVE_SECONDS:-0} \
            real $each || exit; done
        "$@"; status=$?; umount one other; exit $status' - "$MPIEXEC" --timeout 120 "${ranks[@]:1}"
}

long_test_incoherent_caches() {
    need bindfs
    [[ $EUID == 0 && -c /dev/fuse ]] || skip "FUSE needs root and /dev/fuse"
    mkdir real one other
    FILES_LACK_LOCKS=1 on_two_mounts "$BUILD_TREE/tests/mpi/files/views" 40
    NEGATIVE_SECONDS=30 on_two_mounts "$BUILD_TREE/tests/mpi/files/caches" names
    ATTRIBUTE_SECONDS=30 on_two_mounts "$BUILD_TREE/tests/mpi/files/caches" own
    ATTRIBUTE_SECONDS=30 FOLDERS="one real real" on_two_mounts "$BUILD_TREE/tests/mpi/files/caches" own
    echo abc >real/old
    WEFT_MCA_sharedfp=lockedfile on_two_mounts "$program" read old
    expect_equal "$out" "a none failed"
    expect_contains "$err" "does not hold against rank 2"
}

run_cases
