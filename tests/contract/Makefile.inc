# The suites are installed, for weft-check.
contractdir = $(libdir)/weft/contract
contract_PROGRAMS = %D%/btl %D%/coll %D%/osc %D%/pml %D%/sharedfp
CONTRACT_FLAGS = -Wl,-rpath,'$$ORIGIN/../..'
contract_PROGRAMS += %D%/boot
%C%_boot_LDFLAGS = $(CONTRACT_FLAGS)
%C%_btl_LDFLAGS = $(CONTRACT_FLAGS)
%C%_coll_LDFLAGS = $(CONTRACT_FLAGS)
%C%_osc_LDFLAGS = $(CONTRACT_FLAGS)
%C%_pml_LDFLAGS = $(CONTRACT_FLAGS)
%C%_sharedfp_LDFLAGS = $(CONTRACT_FLAGS)

TESTS += $(contract_PROGRAMS)
CONTRACT_RULES = %D%/rules.c %D%/rules.h
%C%_boot_SOURCES = %D%/boot.c $(CONTRACT_RULES)
%C%_boot_LDADD = libweft.la
%C%_btl_SOURCES = %D%/btl.c %D%/btl.h %D%/btl_bulk.c $(CONTRACT_RULES)
%C%_btl_LDADD = libweft.la
# This one needs a network library, so a script runs it.
btl_contractdir = $(contractdir)
btl_contract_PROGRAMS = %D%/btl_rma
%C%_btl_rma_SOURCES = %D%/btl_rma.c $(CONTRACT_RULES)
%C%_btl_rma_LDFLAGS = $(CONTRACT_FLAGS)
%C%_btl_rma_LDADD = libmpi_abi.la libweft.la
%C%_coll_SOURCES = %D%/coll.c %D%/coll_reference.c $(CONTRACT_RULES)
%C%_coll_LDADD = libmpi_abi.la
%C%_osc_SOURCES = %D%/osc.c %D%/osc.h %D%/osc_contention.c %D%/osc_data.c $(CONTRACT_RULES)
%C%_osc_LDADD = libmpi_abi.la
%C%_pml_SOURCES = %D%/pml.c $(CONTRACT_RULES)
%C%_pml_LDADD = libmpi_abi.la
%C%_sharedfp_SOURCES = %D%/sharedfp.c %D%/sharedfp.h %D%/sharedfp_order.c $(CONTRACT_RULES)
%C%_sharedfp_LDADD = libmpi_abi.la

check_LTLIBRARIES += tests/components/sharedfp_racy.la
tests_components_sharedfp_racy_la_SOURCES = %D%/sharedfp_racy.c
tests_components_sharedfp_racy_la_LDFLAGS = $(TEST_COMPONENT_LDFLAGS)
tests_components_sharedfp_racy_la_LIBADD = libweft.la
