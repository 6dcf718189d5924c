LONG_TESTS += %D%/checkers.sh %D%/races.sh
EXTRA_DIST += %D%/ranks_as_threads.c %D%/unwritten.c
