# What several components share. Each links its own copy, and exports none of it.
noinst_LTLIBRARIES += components/libsupport.la
components_libsupport_la_SOURCES = %D%/contacts.c %D%/contacts.h %D%/envelopes.c \
    %D%/envelopes.h %D%/hardware.c %D%/hardware.h %D%/library.c %D%/library.h
components_libsupport_la_CFLAGS = $(HIDDEN_CFLAGS)
HIDDEN_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# A component loads its network library by name, from the folder where pkg-config found it.
RUN_PATH = -Wl,-rpath,
run_path_of = $(patsubst -L%,$(RUN_PATH)%,$(filter -L%,$(1)))
