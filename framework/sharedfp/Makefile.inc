libweft_la_SOURCES += \
    %D%/pointer.c \
    %D%/pointer.h
