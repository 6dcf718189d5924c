libweft_la_SOURCES += \
    %D%/buffer.c \
    %D%/buffer.h \
    %D%/completion.c \
    %D%/grequest.c \
    %D%/messages.h \
    %D%/partitioned.c \
    %D%/receive.c \
    %D%/request.c \
    %D%/requests.h \
    %D%/send.c \
    %D%/sendrecv.c \
    %D%/short.h
