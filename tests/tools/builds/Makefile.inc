LONG_TESTS += %D%/compilers.sh %D%/release.sh
