libweft_la_SOURCES += \
    %D%/abi.c \
    %D%/abi.h \
    %D%/abort.c \
    %D%/environment.c \
    %D%/environment.h \
    %D%/finalize.c \
    %D%/finalize.h \
    %D%/other_mpi.c \
    %D%/other_mpi.h \
    %D%/session.c \
    %D%/session.h \
    %D%/startup.c \
    %D%/world.c
