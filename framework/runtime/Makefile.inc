libweft_la_SOURCES += \
    %D%/card.c \
    %D%/comm.h \
    %D%/mpiexec.c \
    %D%/private.h \
    %D%/process.c \
    %D%/runtime.c \
    %D%/runtime.h
