libweft_la_SOURCES += \
    %D%/arguments.h \
    %D%/loader.h \
    %D%/lock.h \
    %D%/log.h \
    %D%/node.h \
    %D%/param.h \
    %D%/pool.c \
    %D%/pool.h \
    %D%/text.c \
    %D%/text.h
