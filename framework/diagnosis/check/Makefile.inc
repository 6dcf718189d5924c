libweft_la_SOURCES += \
    %D%/buffers.c \
    %D%/check.c \
    %D%/check.h \
    %D%/collectives.c \
    %D%/messages.c
