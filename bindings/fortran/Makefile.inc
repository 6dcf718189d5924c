# mpif.h, the modules mpi and mpi_f08, and the one library behind all three.
EXTRA_DIST += \
    %D%/common.part %D%/older.part \
    %D%/mpi.f90.in %D%/mpi_f08.f90.in %D%/mpif.h.in %D%/weft_mpi_base.f90.in
FORTRAN_GENERATED = $(addprefix generated/fortran/,mpi.f90 mpi_f08.f90 mpif.h weft_mpi_base.f90)
EXTRA_DIST += $(FORTRAN_GENERATED)
$(FORTRAN_GENERATED) generated/fortran/thunks.c: | generated/stamp

EXTRA_DIST += $(foreach abi,mpich openmpi,bindings/compat/$(abi)/mpif.h.in generated/$(abi)/mpif.h)
$(foreach abi,mpich openmpi,$(addprefix generated/$(abi)/,modules.c mpif.h thunks.c)): \
    | generated/stamp

if ENABLE_FORTRAN
PROGRAM_LINKS += mpifort:mpicc mpif90:mpicc mpif77:mpicc
MODULES = modules/mpi.mod modules/mpi_f08.mod modules/weft_mpi_base.mod
nodist_include_HEADERS = generated/fortran/mpif.h $(MODULES)
DISTCLEANFILES = fortran-include/ISO_Fortran_binding.h
CLEANFILES += $(MODULES) modules/base.lo modules/.libs/base.o modules/weft_default_kinds.mod

lib_LTLIBRARIES += libweft_fortran.la libweft_sentinels.la
libweft_sentinels_la_SOURCES = %D%/forward.c
THUNK_SUPPORT = \
    bindings/c/arrays.c \
    bindings/c/checks.c \
    %D%/own.c %D%/own.h \
    %D%/thunk.c %D%/thunk.h
SECTION_SUPPORT = %D%/sections.c %D%/sections.h %D%/staging.c
libweft_fortran_la_SOURCES = generated/fortran/thunks.c $(THUNK_SUPPORT) $(SECTION_SUPPORT) \
    %D%/predefined.c %D%/sentinels.c %D%/sentinels.h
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

# flang calls the same thunks, but has its own format for modules, and code and data in each.
if ENABLE_FLANG
flangdir = $(includedir)/weft/flang
FLANG_OBJECTS = flang/weft_mpi_base.lo flang/mpi.lo flang/mpi_f08.lo
nodist_flang_HEADERS = $(FLANG_OBJECTS:.lo=.mod) flang/weft_default_kinds.mod
CLEANFILES += $(nodist_flang_HEADERS) $(FLANG_OBJECTS) $(FLANG_OBJECTS:flang/%.lo=flang/.libs/%.o)

lib_LTLIBRARIES += libweft_flang.la
libweft_flang_la_SOURCES =
libweft_flang_la_LIBADD = $(FLANG_OBJECTS) libweft_fortran.la
libweft_flang_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(NAME_LIBC) -version-info 1

flang/mpi.lo flang/mpi_f08.lo: flang/weft_mpi_base.lo
$(FLANG_OBJECTS): flang/%.lo: generated/fortran/%.f90
	@$(MKDIR_P) flang
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(FLANG) -O2 -Jflang -c $< -o $@
$(nodist_flang_HEADERS): $(FLANG_OBJECTS)
	@touch -c $@
endif

# For binaries of other MPIs, one library has all three interfaces, and goes by several names.
if ENABLE_COMPAT
FOREIGN_THUNK_SUPPORT = \
    $(THUNK_SUPPORT) %D%/removed.c bindings/compat/modules.h bindings/compat/translate.c
FOREIGN_THUNK_CPPFLAGS = -I$(srcdir)/%D% -isystem fortran-include

mpich_LTLIBRARIES += mpich/libmpifort.la
mpich_libmpifort_la_SOURCES = generated/mpich/modules.c generated/mpich/thunks.c \
    $(FOREIGN_THUNK_SUPPORT) $(SECTION_SUPPORT) bindings/compat/mpich/tables.c
mpich_libmpifort_la_CPPFLAGS = $(FOREIGN_THUNK_CPPFLAGS) $(mpich_libmpi_la_CPPFLAGS)
mpich_libmpifort_la_LIBADD = mpich/libmpi.la libweft.la
mpich_libmpifort_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(mpich_libmpi_la_LDFLAGS)
COMPAT_LINKS += mpich/libmpichfort.so.12:libmpifort.so.12

openmpi_LTLIBRARIES += openmpi/libmpi_mpifh.la
openmpi_libmpi_mpifh_la_SOURCES = generated/openmpi/modules.c generated/openmpi/thunks.c \
    $(FOREIGN_THUNK_SUPPORT) bindings/compat/openmpi/tables.c
openmpi_libmpi_mpifh_la_CPPFLAGS = $(FOREIGN_THUNK_CPPFLAGS) $(openmpi_libmpi_la_CPPFLAGS)
openmpi_libmpi_mpifh_la_LIBADD = openmpi/libmpi.la libweft.la
openmpi_libmpi_mpifh_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(openmpi_libmpi_la_LDFLAGS)
COMPAT_LINKS += $(foreach name,usempi usempi_ignore_tkr usempif08, \
    openmpi/libmpi_$(name).so.40:libmpi_mpifh.so.40)

generated/mpich/%.lo generated/openmpi/%.lo: override CFLAGS := $(patsubst -O2,-O1,$(CFLAGS:-g=-g1))
endif
endif
