libweft_la_SOURCES += \
    %D%/annex.c \
    %D%/annex.h \
    %D%/attribute.c \
    %D%/attribute.h \
    %D%/buffer.h \
    %D%/comm.h \
    %D%/environment.c \
    %D%/environment.h \
    %D%/errhandler.c \
    %D%/errhandler.h \
    %D%/error_code.c \
    %D%/error_code.h \
    %D%/info.c \
    %D%/info.h \
    %D%/raise.h \
    %D%/session.c \
    %D%/session.h \
    %D%/startup.c \
    %D%/world.c
