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
    %D%/sleep.c \
    %D%/sleep.h \
    %D%/thread.c \
    %D%/thread.h \
    %D%/wait.c
