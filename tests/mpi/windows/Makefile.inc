check_PROGRAMS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
TESTS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
check_PROGRAMS += %D%/flags %D%/lock_all %D%/no_memory %D%/regions %D%/reuse
TESTS += %D%/flags %D%/lock_all %D%/no_memory %D%/regions %D%/reuse
%C%_no_memory_SOURCES = %D%/no_memory.c tests/sanitizers/faults/fault.c
EXTRA_DIST += %D%/windows.h
