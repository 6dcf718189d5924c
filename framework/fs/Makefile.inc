libweft_la_SOURCES += \
    %D%/posix.c \
    %D%/posix.h
