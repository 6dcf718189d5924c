libweft_la_SOURCES += \
    %D%/access.c \
    %D%/active.c \
    %D%/alloc_mem.c \
    %D%/alloc_mem.h \
    %D%/calls.h \
    %D%/create.c \
    %D%/hints.c \
    %D%/hints.h \
    %D%/memory.c \
    %D%/passive.c \
    %D%/window.c \
    %D%/window.h
