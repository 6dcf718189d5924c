bin_SCRIPTS += mpicc
PROGRAM_LINKS += mpicxx:mpicc mpic++:mpicc mpiCC:mpicc
dist_man_MANS += %D%/mpicc.1 %D%/mpicxx.1 %D%/mpic++.1 %D%/mpiCC.1 \
    %D%/mpifort.1 %D%/mpif90.1 %D%/mpif77.1

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = weft.pc weft-component.pc
