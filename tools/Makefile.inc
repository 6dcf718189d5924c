include tools/mpicc/Makefile.inc
include tools/weft-info/Makefile.inc
