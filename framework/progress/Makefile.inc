libweft_la_SOURCES += \
    %D%/call.c \
    %D%/call.h \
    %D%/idle.h \
    %D%/lock.c \
    %D%/lock.h \
    %D%/progress.c \
    %D%/progress.h \
    %D%/report.c \
    %D%/report.h \
    %D%/request.c \
    %D%/request.h \
    %D%/wait.c
