include tools/mpicc/Makefile.inc
