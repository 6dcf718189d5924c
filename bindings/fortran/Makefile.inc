# mpif.h, the modules mpi and mpi_f08, and the one library behind all three.
EXTRA_DIST += \
    %D%/common.part %D%/older.part \
    %D%/mpi.f90.in %D%/mpi_f08.f90.in %D%/mpif.h.in %D%/weft_mpi_base.f90.in
FORTRAN_GENERATED = $(addprefix generated/fortran/,mpi.f90 mpi_f08.f90 mpif.h weft_mpi_base.f90)
EXTRA_DIST += $(FORTRAN_GENERATED)
$(FORTRAN_GENERATED) generated/fortran/thunks.c: | generated/stamp

if ENABLE_FORTRAN
PROGRAM_LINKS += mpifort:mpicc mpif90:mpicc mpif77:mpicc
MODULES = modules/mpi.mod modules/mpi_f08.mod modules/weft_mpi_base.mod
nodist_include_HEADERS = generated/fortran/mpif.h $(MODULES)
DISTCLEANFILES = fortran-include/ISO_Fortran_binding.h
CLEANFILES += $(MODULES) modules/base.lo modules/.libs/base.o modules/weft_default_kinds.mod

lib_LTLIBRARIES += libweft_fortran.la libweft_sentinels.la
libweft_sentinels_la_SOURCES = %D%/forward.c
libweft_fortran_la_SOURCES = \
    bindings/c/arrays.c \
    bindings/c/checks.c \
    generated/fortran/thunks.c \
    %D%/own.c %D%/own.h \
    %D%/predefined.c \
    %D%/sections.c %D%/sections.h \
    %D%/sentinels.c %D%/sentinels.h \
    %D%/staging.c \
    %D%/thunk.c %D%/thunk.h
libweft_fortran_la_CPPFLAGS = -I$(srcdir)/%D% $(libmpi_abi_la_CPPFLAGS) -isystem fortran-include
libweft_fortran_la_LIBADD = modules/base.lo libmpi_abi.la libweft.la
libweft_fortran_la_LDFLAGS = $(LIBRARY_LDFLAGS) -version-info 1 -Wl,-z,nodelete
generated/fortran/%.lo: override CFLAGS := $(patsubst -O2,-O1,$(CFLAGS:-g=-g1))

# Only the base has code. gfortran leaves a module's file alone if its text is the same.
FORTRAN_COMPILE = $(FC) $(FCFLAGS) -Jmodules
modules/base.lo: generated/fortran/weft_mpi_base.f90
	@$(MKDIR_P) modules
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(FORTRAN_COMPILE) -c $< -o $@
modules/weft_mpi_base.mod: modules/base.lo
	@touch -c $@
modules/mpi.mod modules/mpi_f08.mod: modules/%.mod: generated/fortran/%.f90 modules/base.lo
	$(AM_V_GEN)$(FORTRAN_COMPILE) -fsyntax-only $< && touch $@
endif
