libweft_la_SOURCES += \
    %D%/gather.c \
    %D%/page.c \
    %D%/profile.h \
    %D%/record.c \
    %D%/text.c
