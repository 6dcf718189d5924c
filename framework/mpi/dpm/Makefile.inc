libweft_la_SOURCES += \
    %D%/connect.c \
    %D%/port.c \
    %D%/port.h \
    %D%/processes.h \
    %D%/spawn.c
