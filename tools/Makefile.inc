include tools/mpicc/Makefile.inc
include tools/weft-check/Makefile.inc
include tools/weft-info/Makefile.inc
include tools/mpiexec/Makefile.inc
include tools/weft-bench/Makefile.inc
