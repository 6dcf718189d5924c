#!/bin/bash
# Jobs on two hosts under each launcher that is installed, directly and through our mpiexec.
# TEST_INTEL_HYDRA may name Intel's mpiexec.hydra, and TEST_SLURM_ROOT a folder made with:
#   debootstrap --include=slurmctld,slurmd,slurm-client,libltdl7,libhwloc15,libdw1t64 trixie FOLDER
# shellcheck source=two-hosts.sh disable=SC2016
source "$SOURCE_TREE/tests/multinode/two-hosts.sh"
# shellcheck source=../tools/fixtures/mpir.sh
source "$SOURCE_TREE/tests/tools/fixtures/mpir.sh"

both_nodes_are_idle() {
    [[ $(on ash sinfo --noheader --format '%t %D' 2>/dev/null) == "idle 2" ]]
}

stop_slurm() {
    local daemons
    mapfile -t daemons < <(cat /run/slurm/*.pid)
    kill -KILL "${daemons[@]}"
}

# Makes `on` run its commands in the root folder of a distribution with a newer Slurm.
enter_newer_slurm() {
    local folder
    root=${TEST_SLURM_ROOT:-}
    [[ -x $root/usr/sbin/slurmd ]] || skip "TEST_SLURM_ROOT names no root folder with Slurm in it"
    ((IN_OWN_NAMESPACES == 0)) || skip "Slurm needs root"
    for folder in /dev /proc /sys /run "$scratch" "$BUILD_TREE"; do
        mkdir -p "$root$folder"
        mount --rbind "$folder" "$root$folder"
    done
    touch "$root/etc/hosts"
    mount --bind /run/hosts "$root/etc/hosts"
    mount --bind /run/nsswitch.conf "$root/etc/nsswitch.conf"
    # shellcheck disable=SC2317
    on() {
        ssh --exec "$1" chroot "$root" env --chdir "$PWD" "${@:2}"
    }
}

# start_slurm [CGROUP-PLUGIN]
start_slurm() {
    need munged slurmctld slurmd srun
    ((IN_OWN_NAMESPACES == 0)) || skip "Slurm needs root"
    make_hosts
    rm -rf /run/slurm /run/munge
    mkdir -p /run/munge /run/slurm/{state,ash,elm}
    export SLURM_CONF=/run/slurm/slurm.conf
    # Without this, slurmd looks for a cgroup file system, although it uses none.
    echo "CgroupPlugin=${1:-cgroup/v1}" >/run/slurm/cgroup.conf
    printf '%s\n' ClusterName=weft SlurmctldHost=ash SlurmUser=root MailProg=/bin/true \
        StateSaveLocation=/run/slurm/state {SlurmdSpoolDir,TmpFS}=/run/slurm/%n \
        SlurmctldPidFile=/run/slurm/controller.pid SlurmdPidFile=/run/slurm/%n.pid \
        ProctrackType=proctrack/linuxproc TaskPlugin=task/none SlurmdParameters=config_overrides \
        "NodeName=ash,elm CPUs=4" "PartitionName=both Nodes=ash,elm Default=YES" >"$SLURM_CONF"
    mungekey --keyfile /run/munge/key
    trap stop_slurm EXIT
    on ash munged --force --key-file /run/munge/key --seed-file /run/munge/seed \
        --log-file /run/munge/log --pid-file /run/slurm/munge.pid
    on ash slurmctld
    on ash slurmd
    on elm slurmd
    eventually both_nodes_are_idle
}

# ends_with_a_killed_rank TEXT: what the launcher says, unless a rank is first.
ends_with_a_killed_rank() {
    start_job 4 "${launch[@]}" ./peers talk_for_ever
    kill -KILL "$(process_of 3)"
    expect_end
    [[ $out$err == *"$1"* || $err == *"rank 3 on elm"* ]] || fail "nothing names the cause"
}

ends_with_an_abort() {
    fails on ash timeout 60 "${launch[@]}" ./peers abort_last
    [[ $status != 124 ]] || fail "the job did not end"
    expect_contains "$err" "rank 3 on elm" MPI_Abort
}

# await_then_end TEXT: a launcher that lets ranks fail may not end by itself.
await_then_end() {
    eventually grep -qsF "$1" out err
    kill -KILL "$(<pid)" 2>/dev/null || true
    wait "$started" || true
}

# reports_a_death COMMAND...: it leaves the others running. libfabric's udp provider is like verbs
# or psm, in that it says nothing to a rank that only receives. The second rank to die does so
# before it has sent anything, while the others are in MPI_Finalize.
reports_a_death() {
    local job=(sh -c 'echo $$ >pid; exec "$@"' - "$@" env WEFT_MCA_btl="self,sm,ofi" FI_PROVIDER=udp)
    need_component btl/ofi
    use_program finalize
    start_job 3 "${job[@]}" ./peers listen_for_ever
    kill -KILL "$(process_of 2)"
    await_then_end "MPI_Recv: the launcher reports that rank 2 on elm has ended"
    rm out
    start on ash timeout 60 "${job[@]}" ./finalize lost_ranks 1
    await_then_end "done"
}

# keeps_the_contract COMPONENT, under the words in `launch`.
keeps_the_contract() {
    succeeds on ash timeout 60 weft-check boot "$1" "${launch[@]}"
    expect_contains "$out" "ok after a fence"
}

# serves TEXT, as for ends_with_a_killed_rank.
serves() {
    passes_the_mpi_tests
    ends_with_a_killed_rank "$1"
    ends_with_an_abort
}

takes_over() {
    local odd=$'a  "b\' $(c);*'
    expect_two_and_two mpiexec --launcher "$1" -H ash:2,elm:2
    succeeds on ash timeout 60 mpiexec --launcher "$1" -H elm:2,ash --map-by node \
        -n 1 ./peers greet : -n 2 ./peers greet
    expect_equal "$(sort <<<"$out")" $'0/3 elm:2 program 0\n1/3 ash:1 program 1\n2/3 elm:2 program 1'
    WEFT_MCA_pml=match succeeds on ash timeout 60 mpiexec --launcher "$1" -H elm -x "ODD=$odd" \
        --mca btl self,tcp sh -c 'echo "$ODD|$0|$WEFT_MPIEXEC_MCA_btl|$WEFT_MCA_pml|$PWD|$(hostname)"' "$odd"
    expect_equal "$out" "$odd|$odd|self,tcp|match|$PWD|elm"
    expect_two_and_two mpiexec --launcher "$1" -H localhost:2,elm:2 --output dir=logs
    expect_equal "$(<logs/1/rank.3/stdout)" "3/4 elm:2 program 0"
    explains_a_stuck_job "$1"
    serves_a_debugger "$1"
}

serves_a_debugger() {
    local allocate=()
    [[ $1 != srun ]] || allocate=(salloc --quiet --nodes 2 --ntasks-per-node 2)
    if ! on ash sh -c 'command -v gdb' >/dev/null; then
        echo "skipped the debugger under $1: gdb is not installed"
        return
    fi
    write_mpir_commands
    succeeds on ash timeout 60 "${allocate[@]}" gdb -batch -x launch.gdb --args \
        mpiexec --launcher "$1" -H ash,elm:2 ./peers greet
    expect_acquired peers ash elm elm
}

explains_a_stuck_job() {
    local waits=("rank 0 on ash: MPI_Recv at" "rank 1 on elm: running")
    expect_status 124 on ash mpiexec --launcher "$1" --timeout 4 -H ash,elm ./peers listen_for_ever
    expect_contains "$err" "timeout of 4 seconds" "${waits[@]}"
    start_job 2 sh -c 'echo $$ >pid; exec "$@"' - mpiexec --launcher "$1" -H ash,elm ./peers listen_for_ever
    sleep 1
    kill -URG "$(<pid)"
    eventually has_lines 3 err
    kill -0 "$(process_of 0)" "$(process_of 1)"
    kill -TERM "$(<pid)"
    expect_end "the job goes on" "${waits[@]}"
}

# spawns COMMAND...: that mpiexec has two slots on each host.
spawns() {
    use_program spawner
    succeeds on ash timeout 60 "$@" -n 1 ./spawner place 3
    expect_equal "$out" "universe 4: ash elm elm and the parent lives"
    succeeds on ash timeout 60 "$@" -n 2 --map-by node ./spawner place 2 elm
    expect_equal "$out" "universe 4: elm elm and the parent lives"
}

# The manual's example that follows this heading, for the hosts ash and elm.
example_of() {
    sed -n "/^### $1\$/,/^\`\`\`\$/p" "$SOURCE_TREE/docs/clusters.md" | sed '1,/^```sh/d; $d' |
        sed 's/\bn1\b/ash/g; s/\bn2\b/elm/g; s,\./solver,./peers greet,' >example
    [[ -s example ]] || fail "the manual has no example $1"
}

expect_the_example_ran() {
    expect_equal "$(sort <<<"$1")" "$(printf '%s:2 program 0\n' {0,1}'/4 ash' {2,3}'/4 elm')"
}

serves_allocations() {
    expect_two_and_two salloc --quiet --nodes 2 --ntasks-per-node 2 mpiexec
    succeeds on ash timeout 60 salloc --quiet --nodelist elm --ntasks 2 mpiexec hostname
    expect_equal "$out" $'elm\nelm'
    succeeds on ash timeout 60 salloc --quiet --nodes 2 mpiexec -H elm:6 hostname
    expect_equal "$(uniq -c <<<"$out" | xargs)" "6 elm"
    spawns salloc --quiet --nodes 2 --ntasks-per-node 2 mpiexec
    succeeds on ash timeout 60 salloc --quiet --nodes 2 sh -c \
        'mpiexec --timeout 3 ./peers listen_for_ever; [ $? = 124 ]'
    expect_contains "$err" "rank 0 on ash: MPI_Recv at"
    start_job 2 salloc --quiet --nodes 2 mpiexec ./peers listen_for_ever
    sleep 4
    on ash scancel --user root
    expect_end "rank 0 on ash: ended by SIGTERM while MPI_Recv at"
    for name in "A Slurm batch job" "MPI with OpenMP"; do
        example_of "$name"
        succeeds on ash timeout 60 sbatch --wait --output batch.out --error batch.err example
        expect_the_example_ran "$(<batch.out)"
    done
}

test_hydra() {
    need mpiexec.hydra
    make_hosts
    launch=(mpiexec.hydra -hosts "ash:2,elm:2" -n 4)
    keeps_the_contract pmi1
    serves "RUNNING AT elm"
    takes_over mpiexec.hydra
    spawns mpiexec --launcher mpiexec.hydra -H ash:2,elm:2
}

test_a_disconnected_child_on_another_host_spares_its_parent() {
    local mode
    need mpiexec.hydra
    make_hosts
    use_program spawner
    for mode in kill kill-beside-another; do
        run on ash timeout 60 mpiexec --launcher mpiexec.hydra -H ash,elm:3 -n 1 ./spawner $mode 2
        expect_contains "$out" "elm elm and the parent lives"
    done
    fails on ash timeout 60 mpiexec --launcher mpiexec.hydra -H ash,elm:3 -n 1 ./spawner connected-abort 2
    expect_lacks "$out" "the parent lives"
}

test_a_child_shares_memory_with_the_parent_on_its_host() {
    need mpiexec.hydra
    make_hosts
    use_program spawner
    succeeds on ash timeout 60 mpiexec --launcher mpiexec.hydra -H ash:2,elm:3 -n 2 --map-by node \
        ./spawner share 3
    expect_equal "$(sort <<<"$out")" "$(printf '%s\n' 'ash: '{2,2} 'elm: '{3,3,3})"
}

# Hydra also sends SIGUSR1 to the ranks that are left. If it sees a rank die of a signal, it may
# kill the others on that host, so the shell turns the death into an exit.
test_hydra_reports_a_death() {
    need mpiexec.hydra
    make_hosts
    reports_a_death mpiexec.hydra -disable-auto-cleanup -hosts ash,elm:2 -n 3 \
        sh -c 'trap "" USR1; "$0" "$@"; exit 0'
}

test_prterun_reports_a_death() {
    need prterun
    need_component boot/pmix
    make_hosts
    reports_a_death prterun --allow-run-as-root --bind-to none -H ash,elm:2 -n 3 \
        --runtime-options recoverable,notifyerrors
}

test_intel_hydra() {
    [[ ${TEST_INTEL_HYDRA:-} ]] || skip "TEST_INTEL_HYDRA does not name Intel's mpiexec.hydra"
    make_hosts
    succeeds on ash timeout 60 mpiexec --launcher "$TEST_INTEL_HYDRA" -H ash,elm:3 ./peers greet
    expect_equal "$(sort <<<"$out")" "$(printf '%s program 0\n' '0/4 ash:1' {1,2,3}'/4 elm:3')"
}

test_mpi4py_futures_use_all_hosts() {
    need mpiexec.hydra
    /usr/bin/python3 -c 'import mpi4py' || skip "python3-mpi4py is not installed"
    [[ -d $STAGE_LIB/weft-abi ]] || skip "this build runs no binaries of other MPIs"
    make_hosts
    cat >pool.py <<'END'
from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor
def hosts(_):
    return MPI.COMM_WORLD.allgather(MPI.Get_processor_name())
if __name__ == "__main__":
    assert "Weft" in MPI.Get_library_version()
    with MPIPoolExecutor() as pool:
        print(*list(pool.map(hosts, range(3)))[0])
END
    succeeds on ash timeout 60 mpiexec --launcher mpiexec.hydra -H ash:2,elm:2 -n 1 /usr/bin/python3 pool.py
    expect_equal "$out" "ash elm elm"
}

test_two_machines_over_ssh() {
    need mpiexec.hydra
    make_hosts
    example_of "Two machines over ssh"
    succeeds on ash timeout 60 sh -e example
    expect_the_example_ran "$out"
    succeeds on ash env PATH="$STAGE_BIN" mpiexec -H 192.0.2.1:2 /bin/hostname
    expect_equal "$out" $'ash\nash'
}

# The schedulers' variables are mocked, and the launcher reaches the hosts with ssh.
test_pbs_and_lsf_allocations() {
    need mpiexec.hydra
    make_hosts
    export HYDRA_LAUNCHER=ssh
    printf '%s\n' ash ash elm elm >nodes
    PBS_NODEFILE=$PWD/nodes expect_two_and_two mpiexec --launcher mpiexec.hydra
    LSB_MCPU_HOSTS='ash 2 elm 2' expect_two_and_two mpiexec --launcher mpiexec.hydra
}

test_slurm_with_pmi2() {
    start_slurm
    launch=(srun --mpi=pmi2 --kill-on-bad-exit --nodes 2 --ntasks 4)
    keeps_the_contract pmi1
    serves "task 3: Killed"
    takes_over srun
    serves_allocations
    fails on ash timeout 60 srun --mpi=none --nodes 2 ./peers greet
    expect_contains "$err" "add --mpi=pmi2 to srun"
}

test_newer_slurm() {
    enter_newer_slurm
    start_slurm disabled
    takes_over srun
    serves_allocations
}

test_slurm_with_pmix() {
    need_component boot/pmix
    start_slurm
    [[ $(on ash srun --mpi=list 2>&1) == *pmix* ]] || skip "this Slurm has no PMIx"
    launch=(srun --mpi=pmix --kill-on-bad-exit --nodes 2 --ntasks 4)
    keeps_the_contract pmix
    serves "task 3: Killed"
    # The server gives up on a get after this time, which is 300 s by default.
    SLURM_PMIX_TIMEOUT=2 expect_two_and_two "${launch[@]}" \
        sh -c '[ $SLURM_PROCID != 3 ] || sleep 9; exec "$@"' -
}

test_prterun() {
    need prterun
    need_component boot/pmix
    make_hosts
    launch=(prterun --allow-run-as-root --bind-to none -H "ash:2,elm:2" -n 4
        -x WEFT_MCA_component_path -x WEFT_MCA_sharedfp)
    export WEFT_MCA_component_path="" WEFT_MCA_sharedfp=""
    keeps_the_contract pmix
    serves "signal 9"
    takes_over prterun
    spawns mpiexec --launcher prterun -H ash:2,elm:2
}

# prterun has one slot free on ash, and two on elm.
test_prterun_spawns() {
    local job=(prterun --allow-run-as-root --bind-to none -H "ash:2,elm:3" --map-by node -n 2 ./spawner)
    need prterun
    need_component boot/pmix
    make_hosts
    use_program spawner
    succeeds on ash timeout 20 "${job[@]}" place 3
    expect_equal "$out" "universe 5: ash elm elm and the parent lives"
    succeeds on ash timeout 20 "${job[@]}" place 2 elm
    expect_equal "$out" "universe 5: elm elm and the parent lives"
    succeeds on ash timeout 20 "${job[@]}" share 3
    expect_equal "$(sort <<<"$out")" "$(printf '%s\n' 'ash: '{2,2} 'elm: '{3,3,3})"
    succeeds on ash timeout 20 "${job[@]}" place 5
    expect_contains "$out" "the parent lives"
    run on ash timeout 20 "${job[@]}" kill 2
    [[ $status != 124 ]] || fail "the job did not end"
    expect_contains "$out" "the parent lives"
}

test_open_mpi() {
    need mpirun.openmpi
    need_component boot/pmix
    make_hosts
    launch=(mpirun.openmpi --allow-run-as-root --bind-to none -H "ash:2,elm:2" -n 4
        -x WEFT_MCA_component_path -x WEFT_MCA_sharedfp)
    export WEFT_MCA_component_path="" WEFT_MCA_sharedfp=""
    keeps_the_contract pmix
    serves "signal 9"
    succeeds on ash timeout 60 "${launch[@]}" ./peers spawn_one
    need orterun
    takes_over orterun
    spawns mpiexec --launcher orterun -H ash:2,elm:2
}

run_cases
