# The libraries for binaries made for other MPIs: the wrappers, compiled once for each ABI.
EXTRA_DIST += \
    %D%/mpich/constants.tsv %D%/mpich/mpi.h.in \
    %D%/openmpi/constants.tsv %D%/openmpi/mpi.h.in
FOREIGN_HEADERS_MADE = $(foreach abi,mpich openmpi,generated/$(abi)/mpi.h generated/$(abi)/numbers.h)
EXTRA_DIST += $(FOREIGN_HEADERS_MADE)
$(FOREIGN_HEADERS_MADE): | generated/stamp

# Without the libraries, this module still keeps another MPI's program from running as separate jobs.
abidir = $(libdir)/weft-abi
abi_LTLIBRARIES = redirect.la for_valgrind.la
redirect_la_SOURCES = \
    %D%/libraries.c %D%/libraries.h \
    %D%/redirect/redirect.c %D%/redirect/redirect.h \
    %D%/redirect/refusal.c \
    %D%/redirect/replacement.c \
    %D%/redirect/restart.c
# The loader's audit modules have a namespace of their own, where no sanitizer can start.
redirect_la_CFLAGS = $(AM_CFLAGS) -fno-sanitize=all
redirect_la_LDFLAGS = -module -avoid-version -Wc,-fno-sanitize=all
dist_abi_DATA = %D%/redirect/valgrind.supp
for_valgrind_la_SOURCES = %D%/redirect/for_valgrind.c
for_valgrind_la_CFLAGS = $(redirect_la_CFLAGS) -ffreestanding -fno-stack-protector
for_valgrind_la_LDFLAGS = $(redirect_la_LDFLAGS) -Wc,-nostdlib

if ENABLE_COMPAT
mpichdir = $(abidir)/mpich
openmpidir = $(abidir)/openmpi

FOREIGN_SOURCES = $(WRAPPERS) $(WRAPPER_SUPPORT) %D%/extras.c %D%/foreign.h \
    %D%/foreign_fortran.h %D%/translate.c
FOREIGN_CPPFLAGS = -I$(srcdir)/bindings/c -I$(srcdir)/%D% $(AM_CPPFLAGS)
FOREIGN_LDFLAGS = -Wl,-rpath,'$$ORIGIN/../..'

mpich_LTLIBRARIES = mpich/libmpi.la
mpich_libmpi_la_SOURCES = $(FOREIGN_SOURCES) %D%/mpich/abi.h %D%/mpich/fortran.h \
    %D%/mpich/predefined.c %D%/mpich/tables.c
mpich_libmpi_la_CPPFLAGS = \
    -Igenerated/mpich -I$(srcdir)/generated/mpich -I$(srcdir)/%D%/mpich $(FOREIGN_CPPFLAGS)
mpich_libmpi_la_LIBADD = libweft.la
mpich_libmpi_la_LDFLAGS = $(FOREIGN_LDFLAGS) -version-number 12

openmpi_LTLIBRARIES = openmpi/libmpi.la
openmpi_libmpi_la_SOURCES = $(FOREIGN_SOURCES) %D%/openmpi/abi.h %D%/openmpi/fortran.h \
    %D%/openmpi/predefined.c %D%/openmpi/tables.c
openmpi_libmpi_la_CPPFLAGS = \
    -Igenerated/openmpi -I$(srcdir)/generated/openmpi -I$(srcdir)/%D%/openmpi $(FOREIGN_CPPFLAGS)
openmpi_libmpi_la_LIBADD = libweft.la
openmpi_libmpi_la_LDFLAGS = $(FOREIGN_LDFLAGS) -version-number 40

openmpi_LTLIBRARIES += openmpi/libmpi_cxx.la
openmpi_libmpi_cxx_la_SOURCES = %D%/openmpi/cxx.c
openmpi_libmpi_cxx_la_LDFLAGS = -version-number 40

# Line numbers are enough to debug these copies, and only messages are short enough for -O2 to
# show. That halves the time to compile the others.
generated/c/mpich_%.lo generated/c/openmpi_%.lo: override CFLAGS := $(CFLAGS:-g=-g1)
PLAIN_CHAPTERS = $(filter-out messages requests windows,$(WRAPPERS:generated/c/%.c=%))
$(foreach abi,mpich openmpi,$(PLAIN_CHAPTERS:%=generated/c/$(abi)_libmpi_la-%.lo)): \
    override CFLAGS := $(patsubst -O2,-O1,$(CFLAGS:-g=-g1))

COMPAT_FILES = $(mpich_LTLIBRARIES) $(openmpi_LTLIBRARIES)

# Each is another name of a library, and the library beside it that it stands for.
COMPAT_LINKS = mpich/libmpich.so.12:libmpi.so.12
endif

.PHONY: finish-compat uninstall-compat
finish-compat:
	rm -f $(addprefix '$(DESTDIR)$(abidir)'/,$(abi_LTLIBRARIES))
if ENABLE_COMPAT
	cd '$(DESTDIR)$(abidir)' && rm -f $(COMPAT_FILES) && \
	    for link in $(COMPAT_LINKS); do $(LN_S) -f "$${link#*:}" "$${link%:*}" || exit; done
endif

uninstall-compat:
	rm -rf '$(DESTDIR)$(libdir)/weft-abi'
