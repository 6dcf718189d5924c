libweft_la_SOURCES += \
    %D%/boot.h \
    %D%/select.c
