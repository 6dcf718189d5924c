check_PROGRAMS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
TESTS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
check_PROGRAMS += %D%/flags %D%/lock_all %D%/no_memory %D%/regions %D%/reuse
TESTS += %D%/flags %D%/lock_all %D%/no_memory %D%/regions %D%/reuse
%C%_no_memory_SOURCES = %D%/no_memory.c tests/sanitizers/faults/fault.c
EXTRA_DIST += %D%/windows.h

check_PROGRAMS += %D%/rdma
TOOL_TESTS += %D%/rdma.sh
%D%/rdma.log: %D%/rdma$(EXEEXT) %D%/accesses$(EXEEXT) %D%/lock_all$(EXEEXT) %D%/objects$(EXEEXT) \
    tests/contract/btl_rma$(EXEEXT) tests/contract/osc$(EXEEXT)
