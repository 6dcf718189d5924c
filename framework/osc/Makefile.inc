libweft_la_SOURCES += \
    %D%/memory.c \
    %D%/range.c \
    %D%/regions.c \
    %D%/select.c \
    %D%/update.c \
    %D%/window.h
