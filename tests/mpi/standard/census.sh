#!/bin/bash
# The suite calls every function. Make runs this after the test programs, each of which leaves the
# names that the profiling library saw in a file beside it.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

test_every_function_has_been_called() {
    nm -DP --defined-only "$STAGE_LIB/libmpi_abi.so" | grep -oE '^MPI_\w+' | sort >exported
    [[ -s exported ]]
    find "$BUILD_TREE/tests" -name '*.called' -exec cat {} + | sort -u >called
    expect_no_output comm -3 exported called
}

run_cases
