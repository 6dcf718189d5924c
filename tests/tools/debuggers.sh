#!/bin/bash
# Debuggers: the MPIR process table, and gdb on one rank.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"
# shellcheck source=fixtures/mpir.sh
. "$SOURCE_TREE/tests/tools/fixtures/mpir.sh"

unset DEBUGINFOD_URLS
export LSAN_OPTIONS=detect_leaks=0 # LeakSanitizer cannot work in a traced process

before_cases() {
    use_program peers
}

prepare() {
    need gdb
    use_program peers
    write_mpir_commands
}

# Hands the job to a launcher that starts every process on this host.
use_mock_launcher() {
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nexec mpiexec --abi none -n "${@: -3}"\n' >mock.hydra
    chmod +x mock.hydra
    elsewhere=(--launcher ./mock.hydra --mca btl 'self,sm' -H 'a,b:2')
}

needs_to_attach() {
    ((EUID == 0)) || [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] ||
        skip "Yama does not let gdb attach"
}

test_a_debugger_starts_a_stripped_mpiexec() {
    prepare
    strip -o mpiexec "$STAGE_BIN/mpiexec"
    succeeds timeout 60 gdb -batch -x launch.gdb --args ./mpiexec -n 3 ./peers greet
    expect_acquired peers "$HOSTNAME" "$HOSTNAME" "$HOSTNAME"
    succeeds nm -D mpiexec
    expect_contains "$out" MPIR_i_am_starter MPIR_partial_attach_ok
}

test_a_debugger_starts_a_job_that_is_handed_over() {
    prepare
    use_mock_launcher
    succeeds timeout 60 gdb -batch -x launch.gdb --args mpiexec "${elsewhere[@]}" ./peers greet
    expect_acquired peers a b b
}

# attach COMMAND-FILE MPIEXEC-OPTION...: also checks the pids against those that the ranks print.
attach() {
    local rank
    needs_to_attach
    start mpiexec --mca deadlock off "${@:2}" ./peers listen_for_ever
    eventually has_lines 3 out
    run timeout 60 gdb -batch -p "$started" -x "$1"
    kill "$started"
    wait "$started" || true
    for rank in 0 1 2; do
        expect_equal "$(awk -v rank=$rank '$1 == "entry" && $2 == rank { print $NF }' <<<"$out")" \
            "$(sed -n "s/^rank $rank is process //p" out)"
    done
}

test_a_debugger_reads_the_table_of_a_running_job() {
    prepare
    attach table.gdb -n 3
    expect_entries peers "$HOSTNAME" "$HOSTNAME" "$HOSTNAME"
}

test_a_debugger_asks_for_the_table_of_a_running_job_that_was_handed_over() {
    prepare
    use_mock_launcher
    attach request.gdb "${elsewhere[@]}"
    expect_entries peers a b b
}

test_gdb_runs_one_rank_interactively() {
    need gdb python3
    succeeds python3 "$SOURCE_TREE/tests/tools/fixtures/terminal.py" debugging
}

run_cases_at_once
