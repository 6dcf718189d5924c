libweft_la_SOURCES += \
    %D%/arguments.h \
    %D%/pool.c \
    %D%/pool.h
