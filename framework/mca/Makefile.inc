libweft_la_SOURCES += \
    %D%/instrument.c \
    %D%/instrument.h \
    %D%/loader.c \
    %D%/loader.h \
    %D%/param.c \
    %D%/param.h \
    %D%/plugin.c \
    %D%/plugin.h \
    %D%/selection.c \
    %D%/setting.c \
    %D%/setting.h \
    %D%/validation.c \
    %D%/value.c \
    %D%/value.h
