BUILT_SOURCES += generated/include/weft/constants.h
generated/include/weft/constants.h: %D%/generator/core_constants.py %D%/api/constants.tsv
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PYTHON) $^ >$@
