#!/bin/bash
# Every MPI test program under mpiexec --check, which must raise no false alarm.
set -u
unset LONG

status=0 count=0
while read -r source; do
    echo "==== $source"
    CHECK=1 TEST_SECONDS=600 "$SOURCE_TREE/tests/harness/run-test" "./${source%.c}"
    case $? in
    0) count=$((count + 1)) ;;
    77) echo "skipped $source" ;;
    *) echo "FAILED $source" && status=1 ;;
    esac
done < <(cd "$SOURCE_TREE" && grep -l '^// run: ' tests/mpi/*/*.c tests/contract/{osc,sharedfp}.c)
echo "$count programs passed"
((count > 0 && status == 0))
