bin_PROGRAMS += weft-info
weft_info_SOURCES = %D%/json.c %D%/listing.c %D%/listing.h %D%/main.c %D%/plain.c
weft_info_LDADD = libweft.la
weft_info_LDFLAGS = $(TOOL_RUN_PATH)
dist_man_MANS += %D%/weft-info.1
EXTRA_DIST += %D%/update_manual.py

# Brings docs/parameters.md up to date with the parameter tables.
.PHONY: update-docs
update-docs: stage/stamp
	env -i '$(STAGE)$(bindir)/weft-info' --json | \
	    $(PYTHON) $(srcdir)/%D%/update_manual.py $(srcdir)/components $(srcdir)/docs/parameters.md
