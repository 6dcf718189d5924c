# shellcheck shell=bash
# What every tool test shares. A test sources this file, defines functions named test_*, and ends
# with run_cases. Each case runs in an empty folder that is also its HOME, with the staged
# installation first on the PATH and no parameter set. It ends at its first failing command.
set -u

PATH=$STAGE_BIN:$PATH
export PKG_CONFIG_PATH=$STAGE_LIB/pkgconfig LC_ALL=C
unset "${!WEFT_@}" "${!OMPI_MCA_@}" MAKEFLAGS MAKELEVEL

out='' err='' status=0 last_command=''

# Runs a command, and keeps its output in $out and $err, and its exit status in $status.
run() {
    last_command=$* status=0
    "$@" >"$HOME/.out" 2>"$HOME/.err" || status=$?
    out=$(<"$HOME/.out") err=$(<"$HOME/.err")
}

fail() {
    printf '%s\n' "$*" "last command: $last_command" "status: $status" "out: $out" "err: $err" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# Skips the case unless all these programs are installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# expect_status STATUS COMMAND...
expect_status() {
    run "${@:2}"
    [[ $status == "$1" ]] || fail "expected status $1"
}

succeeds() {
    expect_status 0 "$@"
}

fails() {
    run "$@"
    [[ $status != 0 ]] || fail "expected a failure"
}

# Each of these takes the text that was found first, and plain text, not patterns, after it.
expect_equal() {
    [[ $1 == "$2" ]] || fail "expected '$2', and found '$1'"
}

expect_contains() {
    local part
    for part in "${@:2}"; do
        [[ $1 == *"$part"* ]] || fail "expected '$part' in '$1'"
    done
}

expect_lacks() {
    [[ $1 != *"$2"* ]] || fail "expected no '$2' in '$1'"
}

# Runs every case, or those that $CASES names. Under LONG, any named long_test_* run in their place.
run_cases() {
    local name verdict=77
    scratch=$(realpath "$(mktemp -d)")
    trap 'rm -rf "$scratch"' EXIT
    for name in ${CASES:-$({ [[ ${LONG:-} ]] && compgen -A function long_test_; } ||
        compgen -A function test_)}; do
        mkdir "$scratch/$name"
        (
            set -eE
            trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
            export HOME=$scratch/$name
            cd
            "$name"
        ) </dev/null
        case $? in
        0) echo "ok $name" && verdict=$((verdict == 1)) ;;
        77) echo "skipped $name" ;;
        *) echo "FAILED $name" && verdict=1 ;;
        esac
    done
    exit "$verdict"
}
