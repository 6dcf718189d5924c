# mpiexec does not link libweft: loading that would slow every launch.
bin_PROGRAMS += mpiexec
PROGRAM_LINKS += mpirun:mpiexec
dist_man_MANS += %D%/mpiexec.1 %D%/mpirun.1
mpiexec_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/bindings -I$(srcdir)/components \
    $(HWLOC_CFLAGS) $(LIBDW_CFLAGS)
# A debugger must find these symbols in a stripped program too.
mpiexec_LDFLAGS = -Wl,--export-dynamic-symbol='MPIR_*'
mpiexec_LDADD = components/libpmi1.la $(HWLOC_LIBS)
mpiexec_SOURCES = \
    bindings/compat/libraries.c \
    framework/util/clock.c \
    framework/util/source_line.c \
    framework/util/text.c \
    framework/util/words.c \
    %D%/base/loop.c %D%/base/loop.h \
    %D%/base/record.c %D%/base/record.h \
    %D%/base/support.c %D%/base/support.h \
    %D%/base/text_file.c %D%/base/text_file.h \
    %D%/command/abi.c %D%/command/abi.h \
    %D%/command/argument_file.c \
    %D%/command/linkage.c %D%/command/linkage.h \
    %D%/command/options.c %D%/command/options.h \
    %D%/command/search.c \
    %D%/command/settings.c \
    %D%/diagnosis/deadlock.c %D%/diagnosis/deadlock.h \
    %D%/diagnosis/debugger.c %D%/diagnosis/debugger.h \
    %D%/diagnosis/report.c %D%/diagnosis/report.h \
    %D%/diagnosis/stack.c %D%/diagnosis/stack.h \
    %D%/job/descendants.c %D%/job/descendants.h \
    %D%/job/ending.c %D%/job/ending.h \
    %D%/job/job.c %D%/job/job.h \
    %D%/job/output.c %D%/job/output.h \
    %D%/job/output_files.c \
    %D%/job/signals.c %D%/job/signals.h \
    %D%/job/supervisor.c %D%/job/supervisor.h \
    %D%/job/terminal.c %D%/job/terminal.h \
    %D%/main.c \
    %D%/mapping/allocation.c \
    %D%/mapping/binding.c %D%/mapping/binding.h \
    %D%/mapping/hosts.c %D%/mapping/hosts.h \
    %D%/mapping/layout.c %D%/mapping/layout.h \
    %D%/mapping/local_host.c \
    %D%/mapping/rank_file.c \
    %D%/remote/forwarder.c \
    %D%/remote/launch_spec.c \
    %D%/remote/launchers.c \
    %D%/remote/monitor.c \
    %D%/remote/query.c \
    %D%/remote/remote.h \
    %D%/server/listener.c %D%/server/listener.h \
    %D%/server/pmi.c %D%/server/pmi.h \
    %D%/server/services.c %D%/server/services.h \
    %D%/server/universe.c %D%/server/universe.h

if HAVE_HWLOC
mpiexec_SOURCES += %D%/mapping/topology.c
else
mpiexec_SOURCES += %D%/mapping/no_topology.c
endif
