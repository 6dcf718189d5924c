#!/bin/bash
# The examples in the manual. A page's blocks of code take effect in order, in one shell:
#     c        that starts with a comment of a file's name alone, becomes that file
#     python   likewise
#     sh       must succeed
#     console  has commands after "$ ", which must print the lines that follow; "..." stands for more
# They run in a network namespace with loopback only, so that none can reach another host.
isolate=(unshare --net --mount)
((EUID == 0)) || isolate+=(--map-root-user)
if [[ ! ${MANUAL_IS_ISOLATED:-} ]] && "${isolate[@]}" ip link set lo up; then
    MANUAL_IS_ISOLATED=yes exec "${isolate[@]}" bash "$0" "$@"
fi

# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# A daemon behind a socket file would look names up for us, outside the namespace.
if [[ ${MANUAL_IS_ISOLATED:-} ]]; then
    ip link set lo up || exit
    for folder in /run/nscd /run/systemd/resolve /run/avahi-daemon /run/dbus /var/lib/sss/pipes; do
        [[ ! -d $folder ]] || mount -t tmpfs none $folder || exit
    done
fi

needs_isolation() {
    [[ ${MANUAL_IS_ISOLATED:-} ]] || skip "this needs iproute2, and the right to make namespaces"
}

# The host is n1 in the manual, and measured times differ from run to run.
generalised() {
    sed -E 's/^(weft: rank [0-9]+ on) [^:]*/\1 n1/; s/[0-9.]+ [mu]?s\>|[0-9]+%/TIME/g
        s/TIME on rank [0-9]+/TIME/g; s/ +/ /g'
}

# Without a line to print, the command must succeed.
follow_transcript() {
    local line
    while IFS= read -r line; do
        case $line in
        '$ '*)
            [[ ${is_judged:-yes} == yes || $status == 0 ]] || fail "expected success"
            run eval "${line#$ }" </dev/null
            local is_judged=no
            ;;
        ...) ;;
        *)
            is_judged=yes
            grep -qxF -- "$(generalised <<<"$line")" <(generalised <<<"$out"$'\n'"$err") ||
                fail "expected the line '$line'"
            ;;
        esac
    done
    [[ $is_judged == yes || $status == 0 ]] || fail "expected success"
}

# follow_block LANGUAGE TEXT
follow_block() {
    case $1 in
    c) [[ ! $2 =~ ^/\*\ ([a-z_]+\.c)\ \*/ ]] || printf %s "$2" >"${BASH_REMATCH[1]}" ;;
    python) [[ ! $2 =~ ^#\ ([a-z_]+\.py) ]] || printf %s "$2" >"${BASH_REMATCH[1]}" ;;
    sh) succeeds bash -ec "$2" </dev/null ;;
    console) follow_transcript <<<"${2%$'\n'}" ;;
    esac
}

follow_page() {
    local line language='' text='' blocks=0
    needs_isolation
    cp -R --no-preserve=mode "$SOURCE_TREE/examples" .
    while IFS= read -r line; do
        if [[ $line == '```'* ]]; then
            follow_block "$language" "$text"
            language=${line#'```'} text='' blocks=$((blocks + 1))
        else
            text+=$line$'\n'
        fi
    done <"$SOURCE_TREE/docs/$1.md"
    ((blocks > 0))
}

before_cases() {
    use_pi
}

test_the_examples_have_loopback_and_no_other_network() {
    needs_isolation
    expect_equal "$(ip -brief link show up | cut -d' ' -f1)" lo
}

test_components() {
    follow_page components
}

test_debugging() {
    needs_source_lines
    need gdb
    follow_page debugging
}

# With Debian's mpi4py, which was built for Open MPI.
test_python() {
    [[ -d $STAGE_LIB/weft-abi/openmpi ]] || skip "Weft was built without the other ABIs"
    [[ $BUILD_CC != *-fsanitize=* ]] || skip "Python was built without the sanitizer"
    /usr/bin/python3 -c 'import mpi4py' 2>/dev/null || skip "python3-mpi4py is not installed"
    PATH=$STAGE_BIN:/usr/bin:$PATH
    follow_page python
}

test_running() {
    mkdir run
    ln -s "$scratch/pi" manager
    ln -s "$scratch/pi" run/worker
    follow_page running
}

# The first block installs Weft, which is the work of tests/tools/builds.
test_the_readme() {
    needs_isolation
    ln -s "$scratch/pi" program
    succeeds bash -ec "$(grep -E '^(WEFT_MCA\S+ )?mpiexec .* \./program' "$SOURCE_TREE/README.md")"
    expect_contains "$out" "pi is"
}

run_cases_at_once
