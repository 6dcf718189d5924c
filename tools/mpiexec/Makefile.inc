# mpiexec does not link libweft: loading that would slow every launch.
bin_PROGRAMS += mpiexec
PROGRAM_LINKS += mpirun:mpiexec
dist_man_MANS += %D%/mpiexec.1 %D%/mpirun.1
mpiexec_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/bindings -I$(srcdir)/components \
    $(HWLOC_CFLAGS) $(LIBDW_CFLAGS)
mpiexec_LDFLAGS =
mpiexec_LDADD = $(HWLOC_LIBS)
mpiexec_SOURCES = \
    bindings/compat/libraries.c \
    components/boot/pmi1/wire.c \
    framework/util/source_line.c \
    framework/util/text.c \
    framework/util/words.c \
    %D%/abi.c %D%/abi.h \
    %D%/binding.c %D%/binding.h \
    %D%/descendants.c %D%/descendants.h \
    %D%/ending.c %D%/ending.h \
    %D%/hosts.c %D%/hosts.h \
    %D%/job.c %D%/job.h \
    %D%/keeper.c %D%/keeper.h \
    %D%/launchers.c \
    %D%/linkage.c %D%/linkage.h \
    %D%/listener.c %D%/listener.h \
    %D%/loop.c %D%/loop.h \
    %D%/main.c \
    %D%/options.c %D%/options.h \
    %D%/orders.c \
    %D%/output.c %D%/output.h \
    %D%/picture.c %D%/picture.h \
    %D%/pmi.c %D%/pmi.h \
    %D%/record.c %D%/record.h \
    %D%/remote.h \
    %D%/search.c \
    %D%/services.c %D%/services.h \
    %D%/signals.c %D%/signals.h \
    %D%/stack.c %D%/stack.h \
    %D%/standstill.c %D%/standstill.h \
    %D%/support.c %D%/support.h \
    %D%/terminal.c %D%/terminal.h \
    %D%/text_file.c %D%/text_file.h

if HAVE_HWLOC
mpiexec_SOURCES += %D%/topology.c
else
mpiexec_SOURCES += %D%/no_topology.c
endif
