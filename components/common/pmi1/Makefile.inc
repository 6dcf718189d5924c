# Linked statically: it has no state to share, and a shared object would add to every launch.
noinst_LTLIBRARIES += components/libpmi1.la
components_libpmi1_la_SOURCES = %D%/wire.c %D%/wire.h
components_libpmi1_la_CFLAGS = $(HIDDEN_CFLAGS)
