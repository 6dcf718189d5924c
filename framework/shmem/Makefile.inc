libweft_la_SOURCES += \
    %D%/doorbell.c \
    %D%/doorbell.h \
    %D%/extent.c \
    %D%/family.c \
    %D%/handover.c \
    %D%/handover.h \
    %D%/invitation.c \
    %D%/invitation.h \
    %D%/locality.c \
    %D%/node.c \
    %D%/node.h \
    %D%/node_file.h \
    %D%/quota.c \
    %D%/quota.h \
    %D%/segment.c \
    %D%/single_copy.c
