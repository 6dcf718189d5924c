# shellcheck shell=bash
# What every tool test shares. A test sources this file, defines functions named test_*, and ends
# with run_cases. Each case runs in an empty folder that is also its HOME, with the staged
# installation first on the PATH and no parameter set. It ends at its first failing command.
set -u

PATH=$STAGE_BIN:$PATH
export PKG_CONFIG_PATH=$STAGE_LIB/pkgconfig LC_ALL=C
unset "${!WEFT_@}" "${!OMPI_MCA_@}" MAKEFLAGS MAKELEVEL
unset "${!SLURM_@}" PBS_NODEFILE PE_HOSTFILE LSB_MCPU_HOSTS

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
    echo "skipped ${current_case:-every case}: $*"
    exit 77
}

# The compiler that built Weft. With a sanitizer, a program needs the same.
cc() {
    $BUILD_CC "$@"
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

# as_ordinary_user succeeds|fails COMMAND...: where we are root, "nobody" gets $HOME and runs it.
as_ordinary_user() {
    local become=()
    if ((EUID == 0)); then
        chmod go+x "$scratch"
        chown -R nobody "$HOME"
        become=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    "$1" "${become[@]}" "${@:2}"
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

# expect_no_output COMMAND...: it succeeds and prints nothing. This and the next keep $out and $err.
# Comparing "$(COMMAND)" with "" would also pass where the command itself fails.
expect_no_output() {
    local found
    found=$("$@") || fail "'$*' failed with status $?"
    [[ ! $found ]] || fail "expected no output from '$*', and found '$found'"
}

# expect_no_match GREP-ARGUMENT...: grep reads its files or its input, and selects no line.
expect_no_match() {
    local found result=0
    found=$(grep "$@") || result=$?
    ((result == 1)) || fail "expected no match from 'grep $*', and got status $result and '$found'"
}

# Every case, or those that $CASES names. Under LONG, any named long_test_* run in their place.
list_cases() {
    echo "${CASES:-$({ [[ ${LONG:-} ]] && compgen -A function long_test_; } ||
        compgen -A function test_)}"
}

make_scratch() {
    scratch=$(realpath "$(mktemp -d)")
    trap 'rm -rf "$scratch"' EXIT
}

enter_new_home() {
    export HOME=$1
    mkdir "$HOME"
    cd || exit
}

run_case() (
    set -eE
    # shellcheck disable=SC2034 # the trap reads it
    depth=$BASH_SUBSHELL # a command that fails in a substitution does not fail the case
    trap '((BASH_SUBSHELL > depth)) || echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
    current_case=$1
    enter_new_home "$scratch/$1"
    "$1" </dev/null
)

verdict=77

# note_result NAME STATUS
note_result() {
    case $2 in
    0) echo "ok $1" && verdict=$((verdict == 1)) ;;
    77) ;; # `skip` has said so
    *) echo "FAILED $1" && verdict=1 ;;
    esac
}

run_cases() {
    local name
    make_scratch
    for name in $(list_cases); do
        run_case "$name"
        note_result "$name" $?
    done
    return "$verdict"
}

# For cases that mostly sleep. The function before_cases builds what they share.
run_cases_at_once() {
    local name
    local -A cases
    make_scratch
    run_case before_cases
    for name in $(list_cases); do
        run_case "$name" &>"$scratch/$name.log" &
        cases[$name]=$!
    done
    for name in $(list_cases); do
        wait "${cases[$name]}"
        note_result "$name" $?
        cat "$scratch/$name.log"
    done
    return "$verdict"
}
