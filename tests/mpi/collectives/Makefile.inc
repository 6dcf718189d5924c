COLLECTIVE_TESTS = %D%/corners %D%/failure %D%/random
check_PROGRAMS += $(COLLECTIVE_TESTS)
TESTS += $(COLLECTIVE_TESTS)
EXTRA_DIST += %D%/forms.h %D%/random_batch.h %D%/random_call.h %D%/reference.h
