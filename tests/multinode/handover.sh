#!/bin/bash
# How mpiexec hands a job to another launcher, which is a mock here. Nothing leaves this host.
# shellcheck source=network.sh disable=SC2016
source "$SOURCE_TREE/tests/multinode/network.sh"

# Leaves only the named launchers on the PATH. Each notes its name, arguments and file of hosts, and
# then starts its ranks here, one after another.
mock() {
    mkdir -p mocks
    rm -f mocks/*
    cat >launcher <<'END'
#!/bin/bash
PATH=/usr/bin:/bin
echo "${0##*/} $*" >"$HOME/called"
hosts=$(grep -o '/dev/fd/[0-9]*' <<<"$* ${SLURM_HOSTFILE:-}")
paste -sd ' ' "$hosts" >"$HOME/hosts"
for ((rank = 0; rank < ${*: -3:1}; rank++)); do
    (cd / && PMIX_RANK=$rank "${@: -2}") || exit
done
END
    chmod +x launcher
    for name; do cp launcher "mocks/$name"; done
    mpiexec=(env "PATH=$HOME/mocks" "$STAGE_BIN/mpiexec")
}

# expect_hosts HOSTS MPIEXEC-OPTION...
expect_hosts() {
    succeeds "${mpiexec[@]}" "${@:2}" /bin/true
    expect_equal "$(<hosts)" "$1"
}

expect_launcher() {
    succeeds "${mpiexec[@]}" "${@:2}" -H a,b /bin/true
    expect_equal "$(cut -d ' ' -f 1 called)" "$1"
}

test_choice_of_launcher() {
    mock srun prterun mpiexec.hydra
    expect_launcher prterun
    SLURM_JOB_ID=1 expect_launcher srun
    expect_launcher mpiexec.hydra --launcher "$HOME/mocks/mpiexec.hydra"
    mock srun orterun mpiexec.hydra
    expect_launcher mpiexec.hydra
    mock srun orterun
    expect_launcher orterun
    mock srun
    expect_launcher srun
    expect_contains "$(<called)" --mpi=pmi2 --kill-on-bad-exit
    expect_no_match -F -e --nodes called
    expect_status 2 "${mpiexec[@]}" --launcher ssh -H a,b /bin/true
    expect_contains "$err" "must hold srun, prterun, orterun or hydra"
}

test_no_launcher() {
    mock
    expect_status 127 "${mpiexec[@]}" -H a,b /bin/true
    expect_contains "$err" srun prterun mpiexec.hydra orterun "sudo apt install mpich"
    succeeds "${mpiexec[@]}" -H "localhost:2,$HOSTNAME" /bin/echo here
    expect_equal "$out" $'here\nhere\nhere'
}

test_placement() {
    mock srun
    expect_hosts "a a b b b" -H a:2,b:3
    expect_hosts "a a b" -H a:2,b:3 -n 3
    expect_hosts "a a b" -H a,b,a
    expect_hosts "a a a b b" -H a,b -n 5
    expect_hosts "a b a b b" -H a:2,b:3 --map-by node
    expect_hosts "a b a b b" -H a:2,b:3 --rank-by node
    expect_hosts "a a b b" -H a:3,b:3 -n 4 --map-by node --rank-by slot
    expect_hosts "a b" -H a:2,b:3 -pernode
    printf 'rank 0=b\nrank 2=b\nrank 1=+n0\n' >ranks
    expect_hosts "b a b" -H a,b --rankfile ranks
    expect_hosts "a a b b" -H a:5,b --ppn 2
    expect_hosts "b a a" -H b /bin/true : -H a:2
    mock mpiexec.hydra
    expect_hosts "a:2 b:3" -H a:2,b:3
}

test_host_files_as_people_save_them() {
    local text
    mock srun
    for text in 'a slots=2\nb\n' 'a:2\nb' '\xef\xbb\xbfa slots=2\r\n\r\nb\r\n' 'a\nb\nA\n' \
        '# two\n  a \tSLOTS = 2 max_slots=8 # big\n"b"\n\n'; do
        printf %b "$text" >file
        expect_hosts "a a b" --hostfile file
    done
}

test_bad_hosts() {
    local text
    mock srun
    for text in 'a;ls' '-oProxyCommand' 'a$(ls)' a:0 a:x a: 'a slot=2'; do
        printf 'b\n%s\n' "$text" >file
        expect_status 2 "${mpiexec[@]}" --hostfile file /bin/true
        expect_contains "$err" file:2
    done
    echo '# nothing' >file
    expect_status 2 "${mpiexec[@]}" --hostfile file /bin/true
    expect_contains "$err" "file names no host"
    [[ ! -e called ]]
}

test_slurm_allocation() {
    mock srun
    printf '#!/bin/sh\necho a; echo b; echo c\n' >mocks/scontrol
    chmod +x mocks/scontrol
    export SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=3 SLURM_TASKS_PER_NODE='2(x2),1'
    expect_hosts "a a b b c"
    expect_hosts "a b c" --ppn 1
}

test_slurm_allocation_of_one_node() {
    mock srun
    export SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=1 SLURM_JOB_NODELIST=a SLURM_TASKS_PER_NODE=3
    expect_hosts "a a a"
    rm called
    SLURMD_NODENAME=a succeeds "${mpiexec[@]}" /bin/echo here
    expect_equal "$out" $'here\nhere\nhere'
    SLURM_STEP_NUM_TASKS=3 succeeds "${mpiexec[@]}" /bin/echo here
    expect_equal "$out" here
    [[ ! -e called ]]
}

test_other_schedulers() {
    mock prterun
    printf '%s\n' a a b >nodes
    PBS_NODEFILE=nodes expect_hosts "a a b"
    PBS_NODEFILE=nodes expect_hosts "c" -H c
    LSB_MCPU_HOSTS='a 1 b 2 ' expect_hosts "a b b"
    printf '%s\n' 'a 2 all.q@a UNDEFINED' 'b 2 all.q@b 0,0:0,1' >nodes
    PE_HOSTFILE=nodes expect_hosts "a a b" -n 3
}

test_names_of_this_host() {
    mock srun
    expect_hosts "$HOSTNAME $HOSTNAME a" -H localhost,a,127.0.1.1
    mock
    succeeds "${mpiexec[@]}" -H "[::1]:2,::1,${HOSTNAME%%.*}" /bin/echo here
    expect_equal "$out" $'here\nhere\nhere\nhere'
}

test_variables_and_output_of_remote_ranks() {
    mock prterun
    mkdir elsewhere
    succeeds "${mpiexec[@]}" -H a,b:2 --wdir elsewhere -outfile-pattern out.%h --merge-stderr-to-stdout \
        /bin/sh -c 'echo $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE \
            $OMPI_COMM_WORLD_LOCAL_RANK $OMPI_COMM_WORLD_LOCAL_SIZE >&2'
    expect_equal "$(<out.a)/$(<out.b)/$out$err" $'0 3 0 1/1 3 0 2\n2 3 1 2/'
    expect_status 138 "${mpiexec[@]}" -H a --timestamp-output /bin/sh -c 'echo last; kill -USR1 $$'
    expect_contains "$out" "]last"
}

test_words_reach_the_ranks_unchanged() {
    local odd=$'a  "b\' $(c) `d`;\n\\*'
    mock prterun
    mkdir 'some folder'
    succeeds "${mpiexec[@]}" -H a,b -x "ODD=$odd" --mca btl self,tcp --wdir 'some folder' \
        /bin/sh -c 'printf "%s|" "$ODD" "$0" "$1" "$WEFT_MPIEXEC_MCA_btl" "$PWD"' "$odd" ''
    local each="$odd|$odd||self,tcp|$HOME/some folder|"
    expect_equal "$out" "$each$each"
}

test_tasks_that_cannot_find_each_other() {
    use_program peers
    SLURM_STEP_NUM_TASKS=2 fails ./peers greet
    expect_contains "$err" "one of 2 tasks" "add --mpi=pmi2 to srun"
    PMI_SIZE=2 PALS_APINFO=file fails ./peers greet
    expect_contains "$err" "--mpi=pmi2 in place of --mpi=cray_shasta"
    SLURM_STEP_NUM_TASKS=2 WEFT_MCA_boot=singleton succeeds ./peers greet
}

run_cases
