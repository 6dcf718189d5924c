TOOL_TESTS += %D%/layers.sh %D%/loader.sh %D%/mpicc.sh %D%/parameters.sh %D%/weft-info.sh
EXTRA_DIST += %D%/fixtures/fake_boot.c %D%/fixtures/fixtures.sh
