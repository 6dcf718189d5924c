# Its suites are those of tests/contract.
bin_SCRIPTS += weft-check
dist_man_MANS += %D%/weft-check.1
