# Plain MPI, so that `mpicc -O2 *.c -lm` builds it against any library.
bin_PROGRAMS += weft-bench
weft_bench_SOURCES = \
    %D%/benchmarks.c %D%/benchmarks.h \
    %D%/columns.c %D%/columns.h \
    %D%/main.c \
    %D%/measure.c %D%/measure.h \
    %D%/options.c %D%/options.h \
    %D%/plot.c \
    %D%/results.c %D%/results.h \
    %D%/support.c %D%/support.h
weft_bench_LDADD = libmpi_abi.la -lm
weft_bench_LDFLAGS = $(TOOL_RUN_PATH)
dist_man_MANS += %D%/weft-bench.1
