libweft_la_SOURCES += \
    %D%/select.c \
    %D%/select.h
