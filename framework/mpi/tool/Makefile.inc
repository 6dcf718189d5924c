libweft_la_SOURCES += \
    %D%/catalog.c \
    %D%/catalog.h \
    %D%/control.c \
    %D%/event.c \
    %D%/interface.c \
    %D%/interface.h \
    %D%/performance.c \
    %D%/tool.h
