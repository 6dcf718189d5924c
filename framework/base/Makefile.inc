libweft_la_SOURCES += \
    %D%/arguments.h \
    %D%/audit.c \
    %D%/installation.c \
    %D%/installation.h \
    %D%/loader.c \
    %D%/loader.h \
    %D%/lock.h \
    %D%/log.c \
    %D%/log.h \
    %D%/node.h \
    %D%/param.c \
    %D%/param.h \
    %D%/plugin.c \
    %D%/plugin.h \
    %D%/pool.c \
    %D%/pool.h \
    %D%/selection.c \
    %D%/setting.c \
    %D%/setting.h \
    %D%/text.c \
    %D%/text.h \
    %D%/value.c \
    %D%/value.h \
    %D%/words.c \
    %D%/words.h
