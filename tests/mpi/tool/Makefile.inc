check_PROGRAMS += %D%/interface
TESTS += %D%/interface
%C%_interface_LDADD = $(LDADD) libweft.la
