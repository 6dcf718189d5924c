# shellcheck shell=bash
# What the tests of transports and launchers share.
# shellcheck source=../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=../tools/fixtures/fixtures.sh
source "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

unset "${!FI_@}" "${!UCX_@}"

need_component() {
    [[ -f $STAGE_LIB/weft/${1/\//_}.so ]] || skip "$1 is not built"
}

# Puts fixtures/mock_fabric.c in the place of libfabric.
use_mock_fabric() {
    local flags
    need_component btl/ofi
    read -ra flags < <(pkg-config --cflags libfabric)
    mkdir -p "$scratch/mock"
    [[ -f $scratch/mock/libfabric.so.1 ]] || cc -D_GNU_SOURCE -shared -fPIC "${flags[@]}" \
        -o "$scratch/mock/libfabric.so.1" "$SOURCE_TREE/tests/tools/fixtures/mock_fabric.c"
    REAL_LIBFABRIC=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
    export REAL_LIBFABRIC LD_LIBRARY_PATH=$scratch/mock FI_PROVIDER=tcp
}

# process_of RANK, as announced in the output of what `start` started.
process_of() {
    sed -n "s/^rank $1 is process //p" out | head -n 1
}

# The addresses at which that rank listens. Any further words lead to its host.
listeners_of() {
    local sockets process
    process=$(process_of "$1") && [[ $process ]] && sockets=$("${@:2}" ss -Hltnp) || return
    awk -v owner="pid=$process," 'index($0, owner) { print $4 }' <<<"$sockets" | sort
}

# Keeps the launcher from learning of a rank's death, so that a transport has to tell.
# shellcheck disable=SC2016,SC2034
hiding_deaths=(sh -c '"$0" "$@"; status=$?; [ $status = 137 ] || exit $status; exec sleep 60')

# survive RANKS SURVIVORS PROGRAM ARGUMENT...: mpiexec does not learn of the deaths.
survive() {
    use_program "$3"
    rm -f last out
    start mpiexec --timeout 60 -n "$1" "${hiding_deaths[@]}" "./$3" "${@:4}"
    eventually has_lines "$2" out
    # shellcheck disable=SC2154
    kill "$started"
    finish
    expect_lacks "$err" "fails at"
}

# finalizes_well COMMAND...: the end of a job of four ranks, which that command starts.
finalizes_well() {
    local name cancel=must
    [[ ${WEFT_MCA_pml:-match} == match ]] || cancel=may
    use_program finalize
    for name in abrupt_exit abrupt_exit_after_a_session open_window open_window_of_a_session \
        unwanted_sends cancel_after_an_exit later_sessions sessions_in_any_order; do
        succeeds "$@" ./finalize $name $cancel
        # prterun warns if its ssh has started before it could set that one's process group.
        err=$(sed '/plm:ssh: Warning: setpgid/d' <<<"$err")
        expect_equal "$out/$err" $'done\ndone\ndone\ndone/'
    done
}
