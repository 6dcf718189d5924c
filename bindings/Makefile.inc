# The generator rewrites only the files whose text changes.
GENERATOR_INPUTS := $(wildcard $(addprefix $(srcdir)/%D%/,api/* generator/*.py man/* \
    c/*.in compat/*/*.in compat/*/*.tsv fortran/*.in fortran/*.part))
CORE_DECLARATIONS := $(wildcard $(addprefix $(srcdir)/,framework/*/*.h framework/include/weft/*.h))
generated/stamp: $(GENERATOR_INPUTS) $(CORE_DECLARATIONS) %D%/c/local.h
	$(AM_V_GEN)$(PYTHON) -B $(srcdir)/%D%/generator/generate.py --into generated && touch $@
BUILT_SOURCES += generated/stamp
EXTRA_DIST += generated/stamp %D%/README.md %D%/api %D%/generator %D%/c/mpi.h.in

WRAPPERS = \
    generated/c/attributes.c \
    generated/c/binding.c \
    generated/c/collectives.c \
    generated/c/communicators.c \
    generated/c/datatypes.c \
    generated/c/environment.c \
    generated/c/errors.c \
    generated/c/files.c \
    generated/c/groups.c \
    generated/c/info.c \
    generated/c/messages.c \
    generated/c/neighbors.c \
    generated/c/partitioned.c \
    generated/c/processes.c \
    generated/c/requests.c \
    generated/c/tools.c \
    generated/c/topologies.c \
    generated/c/windows.c
WRAPPER_SUPPORT = \
    %D%/c/arrays.c \
    %D%/c/arrays.h \
    %D%/c/callbacks.c \
    %D%/c/callbacks.h \
    %D%/c/checks.c \
    %D%/c/checks.h \
    %D%/c/gpu_queries.c \
    %D%/c/local.h \
    %D%/c/visit.h \
    %D%/c/wrapper.h
$(WRAPPERS) generated/include/mpi.h generated/include/weft/constants.h: | generated/stamp

include_HEADERS = generated/include/mpi.h %D%/c/mpi-ext.h
weftinclude_HEADERS += generated/include/weft/constants.h

lib_LTLIBRARIES += libmpi_abi.la
libmpi_abi_la_SOURCES = $(WRAPPERS) $(WRAPPER_SUPPORT) %D%/c/standard/abi.h %D%/c/standard/fortran.h
libmpi_abi_la_CPPFLAGS = -I$(srcdir)/%D%/c -I$(srcdir)/%D%/c/standard $(AM_CPPFLAGS)
libmpi_abi_la_LIBADD = libweft.la
libmpi_abi_la_LDFLAGS = $(LIBRARY_LDFLAGS) -version-info 1

# A man page for each function. Only the generator knows their names.
FUNCTION_PAGES = $(firstword $(wildcard generated/man) $(srcdir)/generated/man)
functionpagedir = $(mandir)/man3
functionpage_DATA = $(wildcard $(FUNCTION_PAGES)/*.3)
EXTRA_DIST += %D%/man generated/man
generated/man: | generated/stamp

include bindings/compat/Makefile.inc
include bindings/fortran/Makefile.inc
