LONG_TESTS += %D%/compilers.sh %D%/races.sh %D%/release.sh
EXTRA_DIST += %D%/variant.sh %D%/ranks_as_threads.c
