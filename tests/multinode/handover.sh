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
    mock srun mpiexec.hydra
    expect_launcher mpiexec.hydra
    mock srun
    expect_launcher srun
    expect_contains "$(<called)" --mpi=pmi2 --kill-on-bad-exit
    expect_status 2 "${mpiexec[@]}" --launcher ssh -H a,b /bin/true
    expect_contains "$err" "must hold srun, prterun or hydra"
}

test_no_launcher() {
    mock
    expect_status 127 "${mpiexec[@]}" -H a,b /bin/true
    expect_contains "$err" srun prterun mpiexec.hydra "Install one"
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
    SLURM_STEP_NUM_TASKS=2 WEFT_MCA_boot=singleton succeeds ./peers greet
}

run_cases
