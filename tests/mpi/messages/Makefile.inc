MESSAGE_TESTS = %D%/buffered %D%/credit %D%/many_sends \
    %D%/huge %D%/latecomer %D%/leaving %D%/load %D%/matching %D%/modes \
    %D%/overlap %D%/partitioned %D%/refused %D%/requests %D%/stress %D%/threads
check_PROGRAMS += $(MESSAGE_TESTS)
TESTS += $(MESSAGE_TESTS)
EXTRA_DIST += %D%/messages.h
