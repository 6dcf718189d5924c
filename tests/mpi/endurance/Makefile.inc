check_PROGRAMS += %D%/soak
TESTS += %D%/soak
LONG_TESTS += %D%/wide.sh
EXTRA_DIST += %D%/wide.c
