file_tests = %D%/callbacks %D%/control %D%/errors %D%/large %D%/local %D%/many \
    %D%/overlap %D%/representations %D%/scarce %D%/system %D%/unclosed %D%/views
check_PROGRAMS += $(file_tests)
TESTS += $(file_tests)
EXTRA_DIST += %D%/files.h

# These scripts run one program in the surroundings that they set up.
check_PROGRAMS += %D%/surroundings
TOOL_TESTS += %D%/choice.sh %D%/mounts.sh
%D%/choice.log %D%/mounts.log: %D%/surroundings$(EXEEXT)
%D%/mounts.log: %D%/views$(EXEEXT)
%D%/choice.log: tests/contract/sharedfp$(EXEEXT)
