libweft_la_SOURCES += \
    %D%/regions.c \
    %D%/select.c \
    %D%/together.c \
    %D%/together.h \
    %D%/update.c
