libweft_la_SOURCES += \
    %D%/agree.c \
    %D%/agree.h \
    %D%/cache.c \
    %D%/cache.h \
    %D%/collectives.h \
    %D%/describe.c \
    %D%/dispatch.h \
    %D%/engine.c \
    %D%/levels.c \
    %D%/message.c \
    %D%/message.h \
    %D%/movement.c \
    %D%/neighbours.c \
    %D%/plan.c \
    %D%/plan.h \
    %D%/reductions.c \
    %D%/segment.c \
    %D%/select.c \
    %D%/select.h \
    %D%/stages.c
