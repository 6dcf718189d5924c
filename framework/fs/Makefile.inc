libweft_la_SOURCES += \
    %D%/file.c \
    %D%/file.h \
    %D%/posix.c \
    %D%/posix.h \
    %D%/select.c
