libweft_la_SOURCES += \
    %D%/abandoned.c \
    %D%/request.c \
    %D%/request.h \
    %D%/select.c \
    %D%/select.h \
    %D%/transfer.c \
    %D%/transfer.h
