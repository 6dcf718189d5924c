#!/bin/bash
# Under each fault, a job ends with right data or with an error that names the cause, and leaves
# nothing behind. The short run tries a sample of the moments, and the long run all of them.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

# Shared memory, and then messages alone.
ways=('--mca coll_base_attach_after 1'
    '--mca btl self,tcp --mca coll p2p --mca osc p2p --mca sharedfp window')
around=() # a command that makes the job's surroundings

# The job runs in work/, from a copy of the installation that any user can read.
prepare() {
    local from=$SOURCE_TREE/tests/sanitizers/faults
    if [[ ! -d $scratch/shared ]]; then
        cp -a "$STAGE" "$scratch/shared"
        mpicc -g -D_GNU_SOURCE -I"$SOURCE_TREE/tests" "$from"/{fault,workload}.c \
            -o "$scratch/shared/workload"
    fi
    cp -al "$scratch/shared" weft
    mkdir work
    export TMPDIR=. LD_LIBRARY_PATH=../weft${STAGE_LIB#"$STAGE"}
    export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0
}

# job FAULT OPTIONS [ROUNDS]
job() {
    # shellcheck disable=SC2086 # several options
    run env -C work FAULT="$1" "${around[@]}" "../weft${STAGE_BIN#"$STAGE"}/mpiexec" --timeout "${TEST_SECONDS:-30}" \
        -n 3 $2 ../weft/workload "${3:-1}"
}

expect_right() {
    [[ $status == 0 && $(grep -c '^right' <<<"$out") == 3 ]] || fail "expected a right result"
}

right=0 refused=0

# expect_right_or PATTERN: else there was an error with such words, and no crash, hang or bad data.
expect_right_or() {
    if ((status == 0)); then
        expect_right
        right=$((right + 1))
    elif ((status < 124)) && grep -qE "$1" <<<"$err" &&
        ! grep -qE 'expected|deadlock|Sanitizer|runtime error' <<<"$err"; then
        refused=$((refused + 1))
    else
        fail "expected a right result, or an error with '$1'"
    fi
}

expect_nothing_left() {
    local folder
    for folder in /proc/[0-9]*/cwd; do
        [[ ! $folder -ef work ]] || fail "a process is left: $folder"
    done
    expect_no_output find work -mindepth 1 ! -name data
    echo "$right right, $refused with an error"
}

# fail_allocations allocation|memory STRIDE
fail_allocations() {
    local way victim count turn
    for way in "${ways[@]}"; do
        job 'all none 0' "$way"
        expect_right
        count=$(sort -nk3 <<<"$out" | awk 'END { print $3 }')
        for victim in 0 2; do
            for ((turn = 1 + victim % $2; turn <= count; turn += $2)); do
                job "$victim $1 $turn" "$way"
                expect_right_or 'memory|MPI_ERR_NO_MEM'
            done
        done
    done
    ((refused > 0))
    expect_nothing_left
}

test_failed_allocations() {
    prepare
    fail_allocations allocation 47
    fail_allocations memory 131
}

long_test_each_allocation_fails() {
    prepare
    fail_allocations allocation 1
}

long_test_memory_runs_out_at_each_allocation() {
    prepare
    fail_allocations memory 1
}

# The lookup of a late rank's card goes on in the background, where no call can return its error.
long_test_memory_runs_out_while_a_rank_is_late() {
    cat >late.c <<'END'
#include <mpi.h>
#include <stdio.h>
static _Atomic int refuses;
void *__libc_malloc(size_t bytes);
void *malloc(size_t bytes) { return refuses ? NULL : __libc_malloc(bytes); }
int main(int argc, char **argv)
{
    MPI_Request request;
    MPI_Init(NULL, NULL);
    if (argc > 1)
        return MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    fclose(fopen("sent", "w"));
    refuses = 1;
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}
END
    mpicc late.c -o late
    fails mpiexec --timeout 20 ./late : sh -c 'until [ -f sent ]; do sleep 0.1; done; sleep 0.5; ./late 1'
    expect_contains "$err" "no memory for a peer's addresses"
}

# run_out_of_descriptors VICTIM...
run_out_of_descriptors() {
    local way victim fault
    prepare
    for way in "${ways[@]}"; do
        for victim; do
            for fault in descriptors\ {0..12} later\ {1,2,5,7,8}; do
                job "$victim $fault" "$way"
                expect_right_or 'open files|descriptor'
            done
        done
    done
    ((refused > 0 && right > 0))
    expect_nothing_left
}

test_no_descriptors_left() {
    run_out_of_descriptors 1
}

long_test_no_descriptors_left() {
    run_out_of_descriptors 0 1 2 all
}

# The sender goes on living, so only the rejection can end the receive.
test_a_receive_fails_when_its_connection_is_rejected() {
    cat >rejected.c <<'END'
#include <fcntl.h>
#include <mpi.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    if (argc > 1) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
        while (open("/dev/null", O_RDONLY) >= 0) {}
        mkdir("exhausted", 0700);
        return MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    while (access("exhausted", F_OK) != 0)
        usleep(1000);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return pause();
}
END
    mpicc rejected.c -o rejected
    fails mpiexec --timeout 20 --mca btl self,tcp ./rejected : ./rejected 1
    expect_contains "$err" "MPI_Recv"
    expect_contains "$err" "cannot accept a TCP connection from rank 0"
}

test_mpiexec_has_no_descriptors_left() {
    local limit
    need prlimit
    prepare
    for limit in 5 6 8 10 13 16 20 25 40 80; do
        around=(prlimit --nofile="$limit")
        job 'all none 0' ''
        expect_right_or 'open files|descriptor'
    done
    ((refused > 0 && right > 0))
    expect_nothing_left
}

# with_mounts SCRIPT: there, $HOME is /mnt, and the job must leave /tmp and /dev/shm as they were.
with_mounts() {
    unshare -rm mount --bind . /mnt || skip "this user cannot mount in a namespace"
    # shellcheck disable=SC2016
    around=(unshare -rm sh -c 'mount --bind .. /mnt && cd /mnt/work && eval "$0" || exit 125
        before=$(ls -A /tmp /dev/shm); HOME=/mnt TMPDIR=/tmp "$@"; status=$?
        [ "$(ls -A /tmp /dev/shm)" = "$before" ] || exit 125; exit $status' "$1")
}

# in_memory OPTIONS: a script that mounts /tmp and /dev/shm so.
in_memory() {
    echo "mount -t tmpfs -o $1 none /tmp && mount -t tmpfs -o $1 none /dev/shm"
}

test_tiny_or_read_only_tmp_and_shm() {
    local options way
    prepare
    for options in ro size=4k size=4k,nr_inodes=1; do
        with_mounts "$(in_memory $options)"
        for way in "${ways[@]}"; do
            job 'all none 0' "$way"
            expect_right
        done
    done
}

test_single_copy_is_refused() {
    local fault
    prepare
    for fault in {all,1}\ copy\ {0,1}; do
        job "$fault" "${ways[0]}"
        expect_right
    done
    # Once it has been used, it is too late to fall back.
    export WEFT_MCA_btl_sm_eager_limit=32k # so that the workload has this many single copies
    for fault in {all,1}\ copy\ {2,7,10,15}; do
        job "$fault" "${ways[0]}" 2
        expect_right_or 'not permitted; set single_copy to false'
    done
}

test_an_ordinary_user() {
    local way
    prepare
    if ((EUID == 0)); then
        chmod go+x "$scratch"
        chown nobody work
        around=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    for way in "${ways[@]}" '--mca sharedfp lockedfile'; do
        job 'all none 0' "$way"
        expect_right
    done
    expect_nothing_left
}

# The cgroup's files say half a core, and each of the three ranks keeps to a sixth by standing still.
test_a_cpu_quota() {
    local way
    prepare
    with_mounts 'mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/cpu &&
        (cd /sys/fs/cgroup; echo 50000 100000 >cpu.max
         echo 50000 >cpu/cpu.cfs_quota_us; echo 100000 >cpu/cpu.cfs_period_us) && '"$(in_memory rw)"
    for way in "${ways[@]}"; do
        job 'all throttle 2000' "$way" 3
        expect_right
    done
}

# kill_at_random JOBS
kill_at_random() {
    local each victim
    prepare
    with_mounts "$(in_memory rw)"
    RANDOM=1
    for ((each = 0; each < $1; each++)); do
        victim=$((RANDOM % 3))
        job "$victim kill $((RANDOM * 4 >> RANDOM % 8))" "${ways[each % 2]}" 1000000
        # A peer may be the first to notice.
        [[ $status == 137 || $status == 3 ]] || fail "expected the job to end"
        grep -qE "rank $victim .*killed by signal 9|(lost|reach) .*rank $victim|memory of process" \
            <<<"$err" || fail "expected word of rank $victim"
        expect_lacks "$err" expected
        refused=$((refused + 1))
    done
    expect_nothing_left
}

test_a_rank_is_killed() {
    kill_at_random 12
}

long_test_a_rank_is_killed() {
    kill_at_random 400
}

run_cases
