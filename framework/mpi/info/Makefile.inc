libweft_la_SOURCES += \
    %D%/info.c \
    %D%/info.h
