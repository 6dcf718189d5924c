bin_SCRIPTS += mpicc
PROGRAM_LINKS += mpicxx:mpicc mpic++:mpicc

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = weft.pc weft-component.pc
