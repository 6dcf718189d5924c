check_PROGRAMS += %D%/interface %D%/traffic
TESTS += %D%/interface %D%/traffic
%C%_interface_LDADD = $(LDADD) libweft.la
