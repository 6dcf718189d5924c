OBJECT_TESTS = \
    %D%/attributes \
    %D%/communicators \
    %D%/context_ids \
    %D%/costs \
    %D%/departure \
    %D%/errors \
    %D%/family \
    %D%/groups \
    %D%/info \
    %D%/intercommunicators \
    %D%/many \
    %D%/neighbours \
    %D%/processes \
    %D%/sessions \
    %D%/topologies
check_PROGRAMS += $(OBJECT_TESTS)
TESTS += $(OBJECT_TESTS)
EXTRA_DIST += %D%/members.h
TOOL_TESTS += %D%/singleton.sh
%C%_context_ids_LDADD = $(LDADD) libweft.la
