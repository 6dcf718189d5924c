# Plain MPI, so that `mpicc -O2 *.c -lm` builds it against any library.
bin_PROGRAMS += weft-bench
weft_bench_SOURCES = \
    %D%/benchmarks.c %D%/benchmarks.h \
    %D%/collectives.c \
    %D%/columns.c %D%/columns.h \
    %D%/files.c \
    %D%/job.c \
    %D%/main.c \
    %D%/measure.c %D%/measure.h \
    %D%/messages.c \
    %D%/options.c %D%/options.h \
    %D%/overlap.c \
    %D%/plot.c \
    %D%/results.c %D%/results.h \
    %D%/support.c %D%/support.h \
    %D%/windows.c
weft_bench_LDADD = libmpi_abi.la -lm
weft_bench_LDFLAGS = $(TOOL_RUN_PATH)
dist_man_MANS += %D%/weft-bench.1
