file_tests = %D%/callbacks %D%/control %D%/errors %D%/filesystems %D%/holes %D%/large %D%/local \
    %D%/many %D%/overlap %D%/representations %D%/scarce %D%/stripes %D%/system %D%/unclosed \
    %D%/views
check_PROGRAMS += $(file_tests)
TESTS += $(file_tests)
EXTRA_DIST += %D%/files.h

check_LTLIBRARIES += tests/components/fs_inverted.la
tests_components_fs_inverted_la_SOURCES = %D%/fs_inverted.c
tests_components_fs_inverted_la_LDFLAGS = $(TEST_COMPONENT_LDFLAGS)
tests_components_fs_inverted_la_LIBADD = libweft.la

# These scripts run one program in the surroundings that they set up.
check_PROGRAMS += %D%/caches %D%/surroundings
TOOL_TESTS += %D%/choice.sh %D%/mounts.sh
LONG_TESTS += %D%/nfs.sh
%D%/choice.log %D%/mounts.log: %D%/surroundings$(EXEEXT)
%D%/mounts.log %D%/nfs.log: %D%/caches$(EXEEXT) %D%/views$(EXEEXT)
%D%/choice.log: tests/contract/sharedfp$(EXEEXT)
