TOOL_TESTS += %D%/faults.sh
EXTRA_DIST += %D%/fault.c %D%/fault.h %D%/workload.c
