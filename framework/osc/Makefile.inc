libweft_la_SOURCES += \
    %D%/regions.c \
    %D%/select.c \
    %D%/update.c
