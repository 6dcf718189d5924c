#!/bin/bash
# An all-to-all on 256 ranks runs as an ordinary user, under the usual limit on descriptors.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

test_256_ranks() {
    cp -a "$STAGE" stage # where any user can read it
    PATH=$HOME/stage${STAGE_BIN#"$STAGE"}:$PATH
    mpicc -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/endurance/wide.c" -o wide
    ulimit -n 1024
    as_ordinary_user succeeds mpiexec --timeout 300 -n 256 ./wide
    expect_equal "$err" ''
}

run_cases
