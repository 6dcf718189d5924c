check_PROGRAMS += %D%/descriptors %D%/shared_file %D%/stack
TESTS += %D%/descriptors %D%/shared_file %D%/stack
