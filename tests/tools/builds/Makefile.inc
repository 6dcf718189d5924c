LONG_TESTS += %D%/compilers.sh %D%/release.sh
EXTRA_DIST += %D%/packages
