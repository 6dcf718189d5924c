libweft_la_SOURCES += \
    %D%/errhandler.c \
    %D%/errhandler.h \
    %D%/error_code.c \
    %D%/error_code.h \
    %D%/raise.h
