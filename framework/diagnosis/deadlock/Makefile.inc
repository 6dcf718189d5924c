libweft_la_SOURCES += \
    %D%/deadlock.c \
    %D%/deadlock.h \
    %D%/threads.c \
    %D%/threads.h
