check_PROGRAMS += %D%/constructors %D%/limits %D%/operators %D%/packing %D%/random
TESTS += %D%/constructors %D%/limits %D%/operators %D%/packing %D%/random
%C%_random_LDADD = $(WHOLE_MPI)
%C%_random_DEPENDENCIES = $(WHOLE_MPI)
EXTRA_DIST += %D%/external32.h %D%/model.h tests/mpi/outcome.h
