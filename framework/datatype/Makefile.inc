libweft_la_SOURCES += \
    %D%/array.c \
    %D%/compile.c \
    %D%/construct.c \
    %D%/contents.c \
    %D%/copy.c \
    %D%/cursor.c \
    %D%/external32.c \
    %D%/layout.h \
    %D%/measure.c \
    %D%/pack.c \
    %D%/predefined.c \
    %D%/query.c \
    %D%/replay.c \
    %D%/signature.c \
    %D%/stream.c \
    %D%/types.h \
    %D%/unnamed.c
