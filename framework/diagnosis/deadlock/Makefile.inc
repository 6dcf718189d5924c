libweft_la_SOURCES += \
    %D%/deadlock.c \
    %D%/deadlock.h \
    %D%/signal_report.c \
    %D%/signal_report.h \
    %D%/threads.c \
    %D%/threads.h
