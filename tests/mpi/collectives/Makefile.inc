COLLECTIVE_TESTS = %D%/corners %D%/failure %D%/random
check_PROGRAMS += $(COLLECTIVE_TESTS)
TESTS += $(COLLECTIVE_TESTS)
COLLECTIVE_REFERENCE = %D%/forms.h %D%/random_call.h %D%/reference.c %D%/reference.h
%C%_random_SOURCES = %D%/random.c $(COLLECTIVE_REFERENCE)
