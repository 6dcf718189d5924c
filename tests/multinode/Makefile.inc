TOOL_TESTS += %D%/finalize.sh %D%/handover.sh %D%/libraries.sh %D%/progress.sh %D%/survivors.sh \
    %D%/tcp.sh %D%/two-names.sh
TOOL_TESTS += %D%/scale.sh
EXTRA_DIST += %D%/scale
LONG_TESTS += %D%/cluster-addresses.sh %D%/cluster-launchers.sh %D%/cluster-transports.sh \
    %D%/verbs.sh
EXTRA_DIST += %D%/network.sh %D%/two-hosts.sh %D%/ssh tests/tools/fixtures/finalize.c \
    tests/tools/fixtures/peers.c tests/tools/fixtures/spawner.c tests/tools/fixtures/survivors.c
EXTRA_DIST += tests/tools/fixtures/buffers.c tests/tools/fixtures/mock_fabric.c
