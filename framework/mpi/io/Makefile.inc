libweft_la_SOURCES += \
    %D%/access.c \
    %D%/access.h \
    %D%/calls.h \
    %D%/control.c \
    %D%/file.h \
    %D%/forms.c \
    %D%/hints.c \
    %D%/independent.c \
    %D%/io.h \
    %D%/open.c \
    %D%/ordered.c \
    %D%/position.c \
    %D%/twophase/cycle.c \
    %D%/twophase/cycle.h \
    %D%/twophase/queue.c \
    %D%/twophase/queue.h \
    %D%/twophase/runs.c \
    %D%/twophase/runs.h \
    %D%/view/buffer.h \
    %D%/view/packer.c \
    %D%/view/packer.h \
    %D%/view/representation.c \
    %D%/view/representation.h \
    %D%/view/view.c \
    %D%/view/view.h \
    %D%/worker.c \
    %D%/worker.h
