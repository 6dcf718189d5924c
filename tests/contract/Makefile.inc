# The suites are installed, for weft-check.
contractdir = $(libdir)/weft/contract
contract_PROGRAMS = %D%/btl %D%/osc %D%/pml %D%/sharedfp
CONTRACT_FLAGS = -Wl,-rpath,'$$ORIGIN/../..'
%C%_btl_LDFLAGS = $(CONTRACT_FLAGS)
%C%_osc_LDFLAGS = $(CONTRACT_FLAGS)
%C%_pml_LDFLAGS = $(CONTRACT_FLAGS)
%C%_sharedfp_LDFLAGS = $(CONTRACT_FLAGS)

TESTS += %D%/osc %D%/sharedfp
%C%_osc_SOURCES = %D%/osc.c %D%/osc.h %D%/osc_contention.c %D%/osc_data.c

check_LTLIBRARIES += tests/components/sharedfp_racy.la
tests_components_sharedfp_racy_la_SOURCES = %D%/sharedfp_racy.c
tests_components_sharedfp_racy_la_LDFLAGS = $(TEST_COMPONENT_LDFLAGS)
tests_components_sharedfp_racy_la_LIBADD = libweft.la

TESTS += %D%/btl %D%/pml
tests_contract_btl_SOURCES = %D%/btl.c %D%/rules.h
tests_contract_btl_LDADD = libweft.la
