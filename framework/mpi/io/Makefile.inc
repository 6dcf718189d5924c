libweft_la_SOURCES += \
    %D%/access.c \
    %D%/access.h \
    %D%/calls.h \
    %D%/control.c \
    %D%/exchange.c \
    %D%/exchange.h \
    %D%/file.h \
    %D%/forms.c \
    %D%/hints.c \
    %D%/open.c \
    %D%/ordered.c \
    %D%/payload.c \
    %D%/payload.h \
    %D%/pieces.c \
    %D%/pieces.h \
    %D%/position.c \
    %D%/representation.c \
    %D%/representation.h \
    %D%/room.h \
    %D%/round.c \
    %D%/round.h \
    %D%/transfer.c \
    %D%/transfer.h \
    %D%/view.c \
    %D%/view.h \
    %D%/worker.c \
    %D%/worker.h
