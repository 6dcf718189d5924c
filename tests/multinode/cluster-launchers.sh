#!/bin/bash
# Jobs on two hosts under each launcher that is installed, directly and through our mpiexec.
# shellcheck source=two-hosts.sh
source "$SOURCE_TREE/tests/multinode/two-hosts.sh"

both_nodes_are_idle() {
    [[ $(on ash sinfo --noheader --format '%t %D' 2>/dev/null) == "idle 2" ]]
}

stop_slurm() {
    local daemons
    mapfile -t daemons < <(cat /run/slurm/*.pid)
    kill -KILL "${daemons[@]}"
}

start_slurm() {
    need munged slurmctld slurmd srun
    ((IN_OWN_NAMESPACES == 0)) || skip "Slurm needs root"
    make_hosts
    rm -rf /run/slurm /run/munge
    mkdir -p /run/munge /run/slurm/{state,ash,elm}
    export SLURM_CONF=/run/slurm/slurm.conf
    # Without this, slurmd looks for a cgroup file system, although it uses none.
    echo CgroupPlugin=cgroup/v1 >/run/slurm/cgroup.conf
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

# serves TEXT, as for ends_with_a_killed_rank.
serves() {
    passes_the_mpi_tests
    ends_with_a_killed_rank "$1"
    ends_with_an_abort
}

# shellcheck disable=SC2016
takes_over() {
    local odd=$'a  "b\' $(c);*'
    expect_two_and_two mpiexec --launcher "$1" -H ash:2,elm:2
    succeeds on ash timeout 60 mpiexec --launcher "$1" -H elm:2,ash --map-by node \
        -n 1 ./peers greet : -n 2 ./peers greet
    expect_equal "$(sort <<<"$out")" $'0/3 elm:2 program 0\n1/3 ash:1 program 1\n2/3 elm:2 program 1'
    WEFT_MCA_pml=match succeeds on ash timeout 60 mpiexec --launcher "$1" -H elm -x "ODD=$odd" \
        --mca btl self,tcp sh -c 'echo "$ODD|$0|$WEFT_MPIEXEC_MCA_btl|$WEFT_MCA_pml|$PWD|$(hostname)"' "$odd"
    expect_equal "$out" "$odd|$odd|self,tcp|match|$PWD|elm"
    expect_status 124 on ash mpiexec --launcher "$1" --timeout 2 -H ash,elm ./peers listen_for_ever
}

test_hydra() {
    need mpiexec.hydra
    make_hosts
    launch=(mpiexec.hydra -hosts "ash:2,elm:2" -n 4)
    serves "RUNNING AT elm"
    takes_over mpiexec.hydra
}

test_slurm_with_pmi2() {
    start_slurm
    launch=(srun --mpi=pmi2 --kill-on-bad-exit --nodes 2 --ntasks 4)
    serves "task 3: Killed"
    takes_over srun
    expect_two_and_two salloc --quiet --nodes 2 --ntasks-per-node 2 mpiexec
    fails on ash timeout 60 srun --mpi=none --nodes 2 ./peers greet
    expect_contains "$err" "add --mpi=pmi2 to srun"
}

test_slurm_with_pmix() {
    need_component boot/pmix
    start_slurm
    [[ $(on ash srun --mpi=list 2>&1) == *pmix* ]] || skip "this Slurm has no PMIx"
    launch=(srun --mpi=pmix --kill-on-bad-exit --nodes 2 --ntasks 4)
    serves "task 3: Killed"
}

test_prterun() {
    need prterun
    need_component boot/pmix
    make_hosts
    launch=(prterun --allow-run-as-root --bind-to none -H "ash:2,elm:2" -n 4 -x WEFT_MCA_component_path)
    export WEFT_MCA_component_path=
    serves "signal 9"
    takes_over prterun
}

test_open_mpi() {
    need mpirun.openmpi
    need_component boot/pmix
    make_hosts
    launch=(mpirun.openmpi --allow-run-as-root --bind-to none -H "ash:2,elm:2" -n 4 -x WEFT_MCA_component_path)
    export WEFT_MCA_component_path=
    serves "signal 9"
}

run_cases
