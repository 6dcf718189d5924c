check_PROGRAMS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
TESTS += %D%/accesses %D%/errors %D%/large %D%/objects %D%/passive
EXTRA_DIST += %D%/windows.h
