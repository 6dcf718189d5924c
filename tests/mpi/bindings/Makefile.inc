check_PROGRAMS += %D%/numbers %D%/tolerated
TESTS += %D%/numbers %D%/tolerated
TOOL_TESTS += %D%/build-systems.sh
EXTRA_DIST += %D%/expect.F90 %D%/interfaces.F90 %D%/profiler.F90 %D%/sections.F90 \
    %D%/mixed.F90 %D%/mixed.c

if ENABLE_COMPAT
TOOL_TESTS += %D%/abis.sh
endif
if ENABLE_FORTRAN
TOOL_TESTS += %D%/fortran.sh
if ENABLE_COMPAT
TOOL_TESTS += %D%/fortran-abis.sh
LONG_TESTS += %D%/applications.sh
endif
endif
