#!/bin/bash
# The dependency rules: each layer uses only those below it, and components only what is installed.
# shellcheck source=common.sh
. "$SOURCE_TREE/tests/tools/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

layers=(base runtime datatype boot btl pml coll osc sharedfp io objects tools)

run_cases
