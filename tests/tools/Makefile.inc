TOOL_TESTS += %D%/layers.sh %D%/loader.sh %D%/mpicc.sh %D%/parameters.sh %D%/weft-info.sh
TOOL_TESTS += %D%/weft-bench.sh
EXTRA_DIST += %D%/fixtures/slow_events.c %D%/fixtures/slow_transfers.c
TOOL_TESTS += %D%/mpiexec-ending.sh %D%/mpiexec-options.sh %D%/mpiexec-output.sh
TOOL_TESTS += %D%/mpiexec-crash.sh %D%/mpiexec-scripts.sh \
    %D%/mpiexec-signals.sh %D%/mpiexec-spawn.sh
EXTRA_DIST += %D%/fixtures/buffering.c %D%/fixtures/fatal.c %D%/fixtures/signalled.c \
    %D%/fixtures/terminal.py
EXTRA_DIST += %D%/fixtures/behave.c %D%/fixtures/fake_boot.c %D%/fixtures/fixtures.sh %D%/fixtures/mpir.sh
TOOL_TESTS += %D%/check.sh %D%/components.sh %D%/deadlock.sh %D%/profile.sh
EXTRA_DIST += %D%/fixtures/cases.h %D%/fixtures/session.c %D%/fixtures/stuck.c \
    %D%/fixtures/faulty_btl.c %D%/fixtures/faulty_coll.c %D%/fixtures/traffic.c \
    %D%/fixtures/wrong.c
TOOL_TESTS += %D%/installing.sh %D%/man-pages.sh
EXTRA_DIST += %D%/fixtures/errors.c
TOOL_TESTS += %D%/debuggers.sh %D%/exports.sh %D%/manual.sh
%D%/exports.log: $(WHOLE_CORE)
LONG_TESTS += %D%/check-everything.sh
