libweft_la_SOURCES += \
    %D%/abandoned.c \
    %D%/select.c \
    %D%/select.h \
    %D%/transfer.c \
    %D%/transfer.h
