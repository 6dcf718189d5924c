check_PROGRAMS += %D%/soak
TESTS += %D%/soak
LONG_TESTS += %D%/checkers.sh %D%/wide.sh
EXTRA_DIST += %D%/unwritten.c %D%/wide.c
