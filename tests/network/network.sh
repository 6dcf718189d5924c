# shellcheck shell=bash
# What the tests of transports and launchers share.
# shellcheck source=../tools/common.sh
source "$SOURCE_TREE/tests/tools/common.sh"
# shellcheck source=../tools/fixtures/fixtures.sh
source "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

unset "${!SLURM_@}" "${!FI_@}" "${!UCX_@}"

need_component() {
    [[ -f $STAGE_LIB/weft/${1/\//_}.so ]] || skip "$1 is not built"
}

# process_of RANK, as announced in the output of what `start` started.
process_of() {
    sed -n "s/^rank $1 is process //p" out | head -n 1
}

# The addresses at which that rank listens. Any further words lead to its host.
listeners_of() {
    "${@:2}" ss -Hltnp | grep -F "pid=$(process_of "$1")," | awk '{ print $4 }' | sort
}

# Keeps the launcher from learning of a rank's death, so that a transport has to tell.
# shellcheck disable=SC2016,SC2034
hiding_deaths=(sh -c '"$0" "$@"; [ $? = 137 ] || exit 1; exec sleep 60')
